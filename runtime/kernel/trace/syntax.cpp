#include "runtime/kernel/trace/syntax.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cassert>
#include <charconv>
#include <unordered_map>

#include "runtime/support/text.hpp"

namespace datadump::trace {
namespace {

constexpr auto kEndsWord = [] {
  std::array<bool, 256> ends{};
  for (const unsigned char each : std::string_view(" #,[]{}\"")) ends[each] = true;
  return ends;
}();

std::optional<Term> term_named(std::string_view text) {
  static const auto kByText = [] {
    std::unordered_map<std::string_view, Term> terms;
    for (const TermRow& row : kTermRows) terms.emplace(row.text, row.value);
    return terms;
  }();
  const auto found = kByText.find(text);
  return found == kByText.end() ? std::nullopt : std::optional(found->second);
}

bool read_number(Node& atom, std::string_view digits) {
  const char* const end = digits.data() + digits.size();
  std::int64_t decimal = 0;
  const auto [stop, error] = atom.form == Form::address ? std::from_chars(digits.data(), end, atom.number, 16)
                                                        : std::from_chars(digits.data(), end, decimal);
  if (atom.form != Form::address) atom.number = static_cast<std::uint64_t>(decimal);
  return error == std::errc() && stop == end;
}

// What may stand in one place: a word of a term's `arguments`.
class Parameter {
 public:
  explicit Parameter(std::string_view word) {
    bool in_list = false;
    for (std::string_view choice : split(word, '|')) {
      in_list |= consume_prefix(choice, "[");
      const bool ends_list = consume_suffix(choice, "]");
      if (const auto form = ddgen::from_name<Form>(choice)) (in_list ? items_ : forms_).set(bit(*form));
      for (const TermRow& row : kTermRows) {
        if (row.text == choice || name(row.role) == choice) terms_.set(bit(row.value));
      }
      in_list &= !ends_list;
    }
    assert(forms_.any() || items_.any() || terms_.any());
  }

  [[nodiscard]] bool takes(const Node& node) const {
    if (node.form == Form::term) return node.term && terms_[bit(*node.term)] && conforms(node);
    if (node.form != Form::list) return forms_[bit(node.form)];
    bool fits = items_.any();
    for (const Node& item : node) fits &= items_[bit(item.form)];
    return fits;
  }

 private:
  static std::size_t bit(auto value) { return static_cast<std::size_t>(value); }

  std::bitset<kFormRows.size()> forms_;
  std::bitset<kFormRows.size()> items_;
  std::bitset<kTermRows.size()> terms_;
};

const std::vector<Parameter>& parameters_of(Term term) {
  static const auto kByTerm = [] {
    std::array<std::vector<Parameter>, kTermRows.size()> all;
    for (const TermRow& row : kTermRows) {
      if (row.arguments.empty()) continue;
      for (const auto word : split(row.arguments, ' ')) all.at(static_cast<std::size_t>(row.value)).emplace_back(word);
    }
    return all;
  }();
  return kByTerm[static_cast<std::size_t>(term)];
}

}  // namespace

const Node& Node::operator[](std::size_t index) const {
  assert(index < size);
  Iterator at = begin();
  for (; index > 0; --index) ++at;
  return *at;
}

Result<const Node*> PayloadParser::parse(std::string_view& text) {
  constexpr std::size_t kShown = 24;
  nodes_.assign(1, Node());
  rest_ = text;
  bool fine = accept('#');
  do {
    fine = fine && node(1);
    ++nodes_.front().size;
  } while (fine && !trimmed(rest_).starts_with(kMarker) && consume_prefix(rest_, " #"));
  if (!fine && rest_.empty()) return Outcome(Status::invalid_param, "the event is cut short");
  if (!fine) return failure(Status::invalid_param, "the event cannot be read at '{}'", rest_.substr(0, kShown));
  nodes_.front().extent = static_cast<std::uint32_t>(nodes_.size());
  text = rest_;
  return nodes_.data();
}

bool PayloadParser::node(int depth) {
  if (depth > kMaxDepth) return false;
  if (rest_.starts_with("/*")) {  // the index of an item
    const std::size_t end = rest_.find("*/", 2);
    if (end == std::string_view::npos) return false;
    rest_.remove_prefix(end + 2);
  }
  Node& added = nodes_.emplace_back();
  if (accept('[')) return accept(']') || children(']', depth);
  if (accept('"')) {
    added.form = Form::text;
    added.text = rest_.substr(0, rest_.find('"'));
    rest_.remove_prefix(added.text.size());
    return accept('"');
  }
  return word(added) && (added.form != Form::term || !accept('{') || children('}', depth));
}

// Of the last node.
bool PayloadParser::children(char closer, int depth) {
  const std::size_t parent = nodes_.size() - 1;
  do {
    if (!node(depth + 1)) return false;
    ++nodes_[parent].size;
  } while (accept(','));
  nodes_[parent].extent = static_cast<std::uint32_t>(nodes_.size() - parent);
  return accept(closer);
}

bool PayloadParser::word(Node& into) {
  const auto end = std::ranges::find_if(rest_, [](unsigned char each) { return kEndsWord[each]; });
  into.text = std::string_view(rest_.begin(), end);
  if (into.text.empty()) return false;
  const char first = into.text.front();
  if (into.text == "_") {
    into.form = Form::none;
  } else if ((first >= 'A' && first <= 'Z') || (first >= 'a' && first <= 'z')) {
    into.form = Form::term;
    into.term = term_named(into.text);
  } else {
    std::string_view digits = into.text;
    const auto has_prefix = [&](const FormRow& row) {
      return row.prefix && row.prefix->front() == first && consume_prefix(digits, *row.prefix);
    };
    const auto* const row = std::ranges::find_if(kFormRows, has_prefix);
    into.form = row == kFormRows.end() ? Form::integer : row->value;
    if (!read_number(into, digits)) return false;
  }
  rest_.remove_prefix(into.text.size());
  return true;
}

bool PayloadParser::accept(char wanted) {
  const bool found = rest_.starts_with(wanted);
  if (found) rest_.remove_prefix(1);
  return found;
}

bool conforms(const Node& term) {
  if (!term.term) return false;
  const std::vector<Parameter>& parameters = parameters_of(*term.term);
  if (parameters.size() != term.size) return false;
  auto parameter = parameters.begin();
  for (const Node& argument : term) {
    if (!(parameter++)->takes(argument)) return false;
  }
  return true;
}

}  // namespace datadump::trace
