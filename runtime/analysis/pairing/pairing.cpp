#include "runtime/analysis/pairing/pairing.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "runtime/analysis/pairing/call_alignment.hpp"
#include "runtime/analysis/pairing/counted_calls.hpp"
#include "runtime/analysis/pairing/origins.hpp"
#include "runtime/analysis/pairing/place_keys.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::FileKind;
using store::Role;
using store::Run;
using store::Tensor;

using Dumps = std::vector<const Dump*>;

// In run order. Statistics and converted files are left out where the dump itself lies beside them.
Dumps comparable_dumps(const Run& run) {
  const auto is_derived = [](const Dump& dump) {
    return dump.kind == FileKind::statistics || dump.kind == FileKind::npy;
  };
  std::set<std::pair<const store::Place*, std::string>> originals;
  if (std::ranges::any_of(run.dumps, is_derived)) {
    for (const Dump& dump : run.dumps) {
      if (!is_derived(dump)) originals.emplace(dump.place, flat_name(dump.op_name));
    }
  }
  Dumps dumps;
  for (const Dump& dump : run.dumps) {
    const bool is_copy = is_derived(dump) && originals.contains({dump.place, flat_name(dump.op_name)});
    if (!is_copy && dump.op_type != kOverflowOpType) dumps.push_back(&dump);
  }
  return store::in_run_order(dumps);
}

OutputName origin_of(const Dump& dump, const Tensor& output) {
  if (output.original_name.empty()) return {flat_name(dump.op_name), output.index};
  return {flat_name(output.original_name), output.original_index};
}

std::optional<std::uint64_t> logical_count(const Tensor& tensor) {
  if (!tensor.problem.empty() || !tensor.storage.file || store::may_include_padding(tensor)) return std::nullopt;
  return store::logical_layout(tensor).layout.count();
}

// Quantised values have a scale that no dump records.
bool is_quantised_against_float(const Tensor& actual, const Tensor& golden, const GraphOp& node) {
  const auto holds_integers = [](const Tensor& tensor) {
    return store::has_values(tensor) && is_integer(*parts_of(tensor.data_type)->type->encoding);
  };
  if (!holds_integers(actual) || holds_integers(golden)) return false;
  return code_width(actual.data_type) == 1 || ascii_lowercase(node.type + node.name).find("quant") != std::string::npos;
}

// The numbers in such a file's name may be an output and a time, or part of a module's path.
bool is_lone_array(const Dump& dump) { return dump.has_plain_name() && dump.tensors.size() == 1; }

bool is_msprobes(const Dump& dump) { return dump.kind == FileKind::msprobe; }

class Matcher {
 public:
  Matcher(const Run& actual, const Run& golden, const Graph* graph)
      : keys_(actual, golden),
        graph_(graph),
        actual_(comparable_dumps(actual)),
        golden_(comparable_dumps(golden)),
        dataflow_(actual_, graph),
        two_files_(actual.is_file && golden.is_file && actual_.size() == 1 && golden_.size() == 1) {
    for (const Dump* dump : actual_) ++runs_of_name_[key(*dump, dump->op_name)].total;
    for (const Dump* dump : golden_) {
      const std::string name = key(*dump, dump->op_name);
      by_name_[name].push_back(dump);
      if (is_lone_array(*dump)) by_file_name_[keys_.of(dump->place) + dump->name].push_back(dump);
      if (const std::string other = key(*dump, dump->op_name_in_file()); other != name) names_in_heads_[other] = name;
      for (const Tensor& tensor : dump->tensors) {
        if (!tensor.original_name.empty()) by_origin_[key(*dump, origin_of(*dump, tensor))].push_back({dump, &tensor});
      }
    }
    align_counted(is_msprobes, align_calls);
    align_counted([](const Dump& dump) { return dump.call != nullptr; }, align_counted_calls);
  }

  Pairing pair() {
    Pairing pairing{.operators = {}, .notes = keys_.notes()};
    for (const Dump* dump : dataflow_.order()) pairing.operators.push_back(pair_operator(*dump));
    if (has_origins_) settle_origins(pairing.operators, dataflow_);
    follow_edges(pairing.operators);
    for (const PairedOperator& paired : pairing.operators) {
      // A damaged file on either side accounts for all of the golden operator.
      for (const Pair& pair : paired.pairs)
        used_.insert(pair.golden.tensor != nullptr ? static_cast<const void*>(pair.golden.tensor) : pair.golden.dump);
    }
    for (const Dump* dump : golden_) {
      PairedOperator left = leftovers_of(*dump);
      if (!left.pairs.empty()) pairing.operators.push_back(std::move(left));
    }
    pairing.dataflow = std::move(dataflow_);
    return pairing;
  }

 private:
  // One run of an operator, and where to look for its partners.
  struct Subject {
    const Dump& dump;
    std::size_t occurrence;
    const Dump* namesake;
    const GraphOp* node;
    bool has_twin = false;  // the namesake is a file of the same name
  };

  struct Runs {
    std::size_t total = 0;
    std::size_t seen = 0;
    std::map<std::pair<const store::Place*, std::string>, std::size_t> seen_by_exact_name;
    std::map<const store::Place*, std::size_t> seen_by_place;
  };

  [[nodiscard]] std::string key(const Dump& near, std::string_view op_name) const {
    return keys_.of(near.place) + flat_name(op_name);
  }
  [[nodiscard]] std::string key(const Dump& near, const OutputName& output) const {
    return fmt::format("{}.{}", key(near, output.op_name), output.index);
  }

  template <class T>
  static T nth(const std::unordered_map<std::string, std::vector<T>>& lists, const std::string& key, std::size_t n) {
    const auto found = lists.find(key);
    return found != lists.end() && n < found->second.size() ? found->second[n] : T();
  }

  // For dumps whose names count calls, so that the same name may be another call on the other side.
  template <class IsOfKind, class Align>
  void align_counted(IsOfKind is_of_kind, Align align) {
    std::unordered_map<std::string_view, Dumps> theirs;
    for (const Dump* dump : golden_) {
      if (is_of_kind(*dump)) theirs[keys_.of(dump->place)].push_back(dump);
    }
    std::unordered_map<const store::Place*, Dumps> ours;
    for (const Dump* dump : actual_) {
      if (is_of_kind(*dump) && !theirs.empty()) ours[dump->place].push_back(dump);
    }
    for (const auto& [place, calls] : ours) {
      for (const Dump* call : calls) call_partners_[call] = nullptr;
      align(calls, theirs[keys_.of(place)], call_partners_);
    }
  }

  [[nodiscard]] bool is_aligned(const Dump& dump) const { return call_partners_.contains(&dump); }

  Subject subject_for(const Dump& dump) {
    if (is_aligned(dump) && !(two_files_ && dump.call)) return {dump, 0, call_partners_[&dump], nullptr};
    const std::string name = key(dump, dump.op_name);
    Runs& runs = runs_of_name_[name];
    const std::size_t overall = runs.seen++;
    const std::size_t in_place = runs.total == 1 ? 0 : runs.seen_by_place[dump.place]++;
    auto found = by_name_.find(name);
    if (found == by_name_.end()) {  // only one side may have heads that name their operators
      const std::string in_file = key(dump, dump.op_name_in_file());
      found = by_name_.find(names_in_heads_.contains(name) ? names_in_heads_[name] : in_file);
    }
    const std::span<const Dump* const> namesakes =
        found != by_name_.end() ? found->second : std::span<const Dump* const>();

    // Several directories have one key when the golden side lacks steps, say. It may then hold one run for
    // each of them, or one for all.
    const std::size_t occurrence = namesakes.size() >= runs.total ? overall : in_place;
    Subject subject{dump, occurrence,
                    two_files_                      ? golden_[0]
                    : occurrence < namesakes.size() ? namesakes[occurrence]
                                                    : nullptr,
                    graph_ != nullptr ? graph_->find(dump.op_name) : nullptr};

    if (is_lone_array(dump)) {
      const auto twins = by_file_name_.find(keys_.of(dump.place) + dump.name);
      if (twins != by_file_name_.end() && twins->second.size() == 1)
        return {dump, occurrence, twins->second[0], subject.node, /*has_twin=*/true};
    }

    // Names that differ in the heads, such as a/b and a.b, look alike in the files' names.
    const bool collides =
        namesakes.size() > 1 && namesakes.size() <= kMaxColliding &&
        std::ranges::any_of(namesakes, [&](const Dump* other) { return other->op_name != dump.op_name; });
    std::size_t earlier = collides ? runs.seen_by_exact_name[{dump.place, dump.op_name}]++ : 0;
    for (std::size_t i = 0; collides && i < namesakes.size(); ++i) {
      if (namesakes[i]->op_name == dump.op_name && earlier-- == 0) subject.namesake = namesakes[i];
    }
    return subject;
  }

  // In the golden operator of that name, or in one that it was fused into.
  [[nodiscard]] Operand golden_output(const Dump& near, const OutputName& origin, std::size_t occurrence) const {
    if (const Operand fused = nth(by_origin_, key(near, origin), occurrence); fused.dump != nullptr) return fused;
    const Dump* dump = nth(by_name_, key(near, origin.op_name), occurrence);
    const Tensor* output = dump != nullptr ? dump->find(Role::output, origin.index) : nullptr;
    // Of an operator that kept its name in a fusion, this is the output of the whole.
    const bool stands_for_another = output != nullptr && origin_of(*dump, *output).op_name != flat_name(origin.op_name);
    return output != nullptr && !stands_for_another ? Operand{dump, output} : Operand();
  }

  // Whether the namesake is the same operator, and not a part of this one or this one a part of it.
  [[nodiscard]] bool is_same_operator(const Subject& subject) const {
    if (subject.namesake == nullptr) return false;
    if (two_files_ || subject.has_twin || is_msprobes(subject.dump) || is_aligned(subject.dump)) return true;
    const bool golden_is_unfused = subject.namesake->is_array() && subject.namesake->op_type.empty();
    if (subject.node != nullptr && golden_is_unfused) return false;  // the graph knows better
    return std::ranges::all_of(subject.dump.tensors, [&](const Tensor& ours) {
      const Tensor* theirs = ours.role == Role::output ? subject.namesake->find(ours.role, ours.index) : nullptr;
      if (theirs == nullptr) return true;
      const OutputName origin = origin_of(subject.dump, ours);
      const OutputName their_origin = origin_of(*subject.namesake, *theirs);
      if (origin.op_name == their_origin.op_name) return true;
      if (!ours.original_name.empty())
        return !golden_is_unfused && golden_output(subject.dump, origin, subject.occurrence).dump == nullptr;
      return !runs_of_name_.contains(key(subject.dump, their_origin.op_name));
    });
  }

  void pair_by_graph(const Subject& subject, Pair& pair) const {
    const Tensor& tensor = *pair.actual.tensor;
    const bool is_input = tensor.role == Role::input;
    const auto origins = is_input ? graph_->origins_of_input(*subject.node, tensor.index)
                                  : graph_->origins_of_output(*subject.node, tensor.index);
    for (const GraphOutput& origin : origins) {
      Operand golden = golden_output(subject.dump, *origin.origin, subject.occurrence);
      // What comes from outside a loop was made once.
      if (golden.dump == nullptr && is_input && golden_output(subject.dump, *origin.origin, 1).dump == nullptr) {
        golden = golden_output(subject.dump, *origin.origin, 0);
      }
      if (golden.dump == nullptr) continue;
      const bool fits = logical_count(tensor) == logical_count(*golden.tensor);
      if (pair.golden.dump == nullptr || fits) pair = {pair.actual, golden, origin};
      if (fits) break;
    }
    if (pair.golden.dump == nullptr) {
      pair.why_alone = origins.empty() ? "the graph names no origin for it"
                                       : fmt::format("there is no golden output {} of {}", origins[0].origin->index,
                                                     origins[0].origin->op_name);
    } else if (is_quantised_against_float(tensor, *pair.golden.tensor, *subject.node)) {
      pair = {pair.actual, {}, {}, std::string(kQuantisedAgainstFloat)};
    }
  }

  // A fused operator is named after its parts. If neither is named after the origin that both claim, nothing
  // backs the claim.
  [[nodiscard]] Operand partner_by_origin(const Subject& subject, const Tensor& output) const {
    const OutputName origin = origin_of(subject.dump, output);
    const Operand golden = golden_output(subject.dump, origin, subject.occurrence);
    const auto is_named_after = [&](const Dump& dump) { return flat_name(dump.op_name).ends_with(origin.op_name); };
    return golden.dump != nullptr && (is_named_after(subject.dump) || is_named_after(*golden.dump)) ? golden
                                                                                                    : Operand();
  }

  // An input without a partner of its own has that of the output that it reads. A dump of outputs alone gets its edges
  // from the golden run, which may change the order of `operators`.
  void follow_edges(std::vector<PairedOperator>& operators) {
    const bool has_own_edges =
        std::ranges::any_of(actual_, [](const Dump* dump) { return shows_inputs_are_dumped(*dump); });
    if (!has_own_edges &&
        std::ranges::none_of(golden_, [](const Dump* dump) { return shows_inputs_are_dumped(*dump); }))
      return;
    Dataflow::Partners partners;
    for (PairedOperator& paired : operators) {
      for (Pair& pair : paired.pairs) {
        const Tensor* ours = pair.actual.tensor;
        if (ours == nullptr) continue;
        const Dump& dump = *pair.actual.dump;
        const bool is_extra = is_aligned(dump) && call_partners_[&dump] == nullptr;
        if (ours->role == Role::output) {
          const Pair& first = paired.pairs.front();
          if (is_extra && dump.is_call_of(CallKind::conversion) && &first != &pair && first.golden.dump != nullptr)
            pair = {pair.actual, first.golden, first.origin};  // it holds the same values as its input
          partners[ours] = pair.golden;
        }
        if (pair.golden.dump != nullptr || (is_extra && !dump.is_incidental())) continue;
        const Edge* edge = dataflow_.edge_into(dump, *ours);
        if (edge == nullptr) continue;
        const bool has_same_shape = edge->source.tensor->geometry.shape == ours->geometry.shape;
        const Operand& partner = partners.at(edge->source.tensor);
        if (partner.dump == nullptr || !(dump.call ? edge->is_same_order : has_same_shape)) continue;
        pair = {pair.actual, partner};
        // This lets it be compared in another shape.
        if (dump.call && partner.tensor != nullptr) pair.origin.emplace().shape = partner.tensor->geometry.shape;
      }
    }
    if (has_own_edges) return;

    std::unordered_map<const Dump*, PairedOperator> by_dump;
    for (std::size_t i = 0; i < operators.size(); ++i) by_dump[dataflow_.order()[i]] = std::move(operators[i]);
    dataflow_.carry_over(Dataflow(golden_), partners);
    for (std::size_t i = 0; i < operators.size(); ++i) operators[i] = std::move(by_dump[dataflow_.order()[i]]);
  }

  Pair pair_tensor(const Subject& subject, bool same_operator, const Tensor& tensor) const {
    Pair pair{{&subject.dump, &tensor}, {}};
    // The terms of a sum may come in any order. They get the partners of their producers.
    const bool is_term = tensor.role == Role::input && subject.dump.is_call_of(CallKind::accumulation) && !two_files_;
    if (same_operator && !is_term) {
      const Dump& other = *subject.namesake;
      const bool only_two =
          (two_files_ || subject.has_twin) && subject.dump.tensors.size() == 1 && other.tensors.size() == 1;
      const Tensor* partner = only_two ? other.tensors.data() : other.find(tensor.role, tensor.index);
      if (!tensor.path.empty() && other.kind == FileKind::msprobe &&
          (partner == nullptr || partner->path != tensor.path)) {
        const auto found = std::ranges::find(other.tensors, tensor.path, &Tensor::path);
        partner = found != other.tensors.end() ? &*found : nullptr;
      }
      if (partner != nullptr || !other.problem.empty()) return {pair.actual, {&other, partner}};
    }
    if (subject.node != nullptr) {
      pair_by_graph(subject, pair);
      return pair;
    }
    if (tensor.role == Role::output && !is_aligned(subject.dump)) pair.golden = partner_by_origin(subject, tensor);
    if (pair.golden.dump != nullptr) return pair;
    if (!tensor.original_name.empty() && !same_operator) {
      pair.why_alone = fmt::format("there is no golden output {} of {}", tensor.original_index, tensor.original_name);
    } else {
      pair.why_alone =
          subject.namesake != nullptr ? "the golden operator has no " + tensor.slot() : "it is not on the golden side";
    }
    return pair;
  }

  PairedOperator pair_operator(const Dump& dump) {
    const Subject subject = subject_for(dump);
    const bool same_operator = is_same_operator(subject);
    PairedOperator paired{subject.node, subject.occurrence, {}};
    if (!dump.problem.empty()) paired.pairs.push_back({{&dump, nullptr}, {subject.namesake, nullptr}});
    for (const Tensor& tensor : dump.tensors) {
      has_origins_ = has_origins_ || subject.node != nullptr || !tensor.original_name.empty();
      if (tensor.is_operand()) paired.pairs.push_back(pair_tensor(subject, same_operator, tensor));
    }
    if (subject.node != nullptr) {
      for (const std::string& original : subject.node->original_names)
        fused_into_.emplace(flat_name(original), subject.node);
    }
    return paired;
  }

  [[nodiscard]] PairedOperator leftovers_of(const Dump& dump) const {
    PairedOperator left;
    if (used_.contains(&dump)) return left;
    if (!dump.problem.empty()) left.pairs.push_back({{}, {&dump, nullptr}});
    for (const Tensor& tensor : dump.tensors) {
      if (!tensor.is_operand() || used_.contains(&tensor)) continue;
      const auto fused = fused_into_.find(flat_name(dump.op_name));
      const bool fused_away = fused != fused_into_.end() && fused->second->original_names.size() > 1;
      left.pairs.push_back({{},
                            {&dump, &tensor},
                            {},
                            fused_away ? "it was fused into " + fused->second->name : "it is only on the golden side"});
    }
    return left;
  }

  static constexpr std::size_t kMaxColliding = 256;  // beyond it, looking through them for each would be quadratic

  const PlaceKeys keys_;
  const Graph* graph_;
  const Dumps actual_;
  const Dumps golden_;
  Dataflow dataflow_;
  const bool two_files_;  // which pair whatever their names

  std::unordered_map<std::string, Dumps> by_name_;
  std::unordered_map<std::string, Dumps> by_file_name_;
  std::unordered_map<std::string, std::string> names_in_heads_;  // by the name in the file, where that is shorter
  std::unordered_map<std::string, std::vector<Operand>> by_origin_;
  std::unordered_map<std::string, Runs> runs_of_name_;
  bool has_origins_ = false;
  CallPartners call_partners_;  // null for an extra call
  std::unordered_map<std::string, const GraphOp*> fused_into_;
  std::unordered_set<const void*> used_;  // golden tensors, and whole golden dumps
};

}  // namespace

Pairing pair_runs(const Run& actual, const Run& golden, const Graph* graph) {
  Pairing pairing = Matcher(actual, golden, graph).pair();
  actual.add_to(pairing.keep_alive);
  golden.add_to(pairing.keep_alive);
  if (graph != nullptr) graph->add_to(pairing.keep_alive);
  return pairing;
}

}  // namespace datadump::analysis
