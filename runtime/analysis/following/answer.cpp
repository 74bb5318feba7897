// Follower::questions and Follower::finish.

#include <fmt/format.h>

#include "runtime/analysis/following/culprit.hpp"
#include "runtime/analysis/following/follower.hpp"
#include "runtime/analysis/following/matching.hpp"
#include "runtime/analysis/following/weights.hpp"
#include "runtime/analysis/measure/pattern.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis::following {
namespace {

using Matches = std::vector<const Match*>;

// What the run has in the place of a match; or, if it `is_error`, how far that is from the reference's.
Part part_of(const Ledger& ledger, const Match& match, bool is_error) {
  Part part{match.value, {}, {}};
  for (const Segment& segment : match.segments) {
    for (std::size_t i = segment.from; const float actual : ledger.values_of(segment)) {
      part.offsets.push_back(match.form->lines[segment.row] + match.form->elements[i++]);
      part.numbers.push_back(actual - (is_error ? match.expected[part.numbers.size()] : 0));
    }
  }
  return part;
}

// The errors whose effects are wanted, each with its matches in all steps: the culprit's, or else every loss.
std::vector<Matches> errors_to_weigh(const Ledger& ledger, const std::optional<Culprit>& culprit) {
  std::map<std::string_view, Matches> by_operator;
  for (const Match& match : ledger.matches) {
    const bool is_wanted =
        culprit ? culprit->sign != nullptr && match.kind == Match::accused && match.value == culprit->sign->value
                : match.kind == Match::lossy;
    if (is_wanted && match.windows > 0)
      by_operator[culprit ? "" : std::string_view(ledger.values[match.value].name)].push_back(&match);
  }
  std::vector<Matches> errors;
  errors.reserve(by_operator.size());
  for (auto& [name, matches] : by_operator) errors.push_back(std::move(matches));
  return errors;
}

// A name up to its first number, as "model.layers.3"; or else its module.
std::string_view layer_of(std::string_view name) {
  const std::string_view module = name.substr(0, std::min(name.rfind('.', name.rfind('.') - 1), name.size()));
  for (std::size_t start = 0; start < module.size();) {
    const std::size_t end = std::min(module.find('.', start), module.size());
    if (parse_number<std::uint64_t>(module.substr(start, end - start))) return module.substr(0, end);
    start = end + 1;
  }
  return module;
}

class Answerer {
 public:
  Answerer(const Ledger& ledger, const Answers& answers, Comparison& comparison)
      : ledger_(ledger),
        sheets_(ledger.sheets),
        answers_(answers),
        comparison_(comparison),
        followed_(comparison.followed.emplace()) {}

  void answer() {
    add_rows();
    count_partners();
    if (const Value* missing = missing_result(ledger_)) followed_.missing_result = missing->name;
    followed_.final_error = answers_.final_error;
    if (culprit_) {
      blame(*culprit_);
    } else {
      rank_losses();
    }
    rank_suspects();
    rules_.report(comparison_.notes, comparison_.errors);
  }

 private:
  [[nodiscard]] Operand reference_for(Id value, store::Tensor tensor = {.data_type = DataType::float32}) const {
    static const auto kLabel = std::make_shared<const std::string>("the reference");
    const Value& own = ledger_.values[value];
    static const store::Place kNowhere;
    const auto dump = std::make_shared<const store::Dump>(store::Dump{
        .file = kLabel, .place = &kNowhere, .op_type = own.type, .op_name = own.name, .tensors = {std::move(tensor)}});
    comparison_.keep_alive.push_back(dump);
    return {dump.get(), dump->tensors.data()};
  }

  // A row for each sheet that pairs, by its worst match.
  void add_rows() {
    std::map<Id, Suspect> worst;
    std::map<std::string_view, std::size_t> layers;
    for (const Match& match : ledger_.matches) {
      if (match.windows == 0 || !match.judgement.deviation) continue;
      auto [row, assessment] = assess_match(ledger_, match, rules_);
      if (assessment.score > 0 || match.kind != Match::accused) add_to_map(match, layers);
      const auto known = worst.find(match.sheet);
      if (known != worst.end() && known->second.score >= assessment.score) continue;
      Judgement& judgement = row.judgement;
      judgement.verdict = assessment.cause ? Verdict::mismatch : Verdict::match;
      judgement.worst.clear();  // their places are within the part that paired
      judgement.shape = store::logical_shape(*row.pair.actual.tensor);
      judgement.reason = assessment.cause ? counted(match.segments.size(), "line") + " beyond the noise" : "";
      if (!assessment.cause) judgement.outliers = 0;
      row.allowed_error =
          assessment.score > 0 ? std::optional(judgement.deviation->rms / assessment.score) : std::nullopt;
      row.pair.golden = reference_for(match.value);
      worst.insert_or_assign(match.sheet, Suspect{std::move(row), 0, assessment.score, assessment.cause});
    }
    for (auto& [sheet, each] : worst) {
      rows_[sheet] = comparison_.rows.size();
      comparison_.rows.push_back(each.row);
      scored_.push_back(std::move(each));
    }
  }

  void add_to_map(const Match& match, std::map<std::string_view, std::size_t>& layers) {
    if (match.form->tokens.empty() || !ledger_.values[match.value].is_noisy) return;
    const auto [layer, is_new] = layers.try_emplace(layer_of(ledger_.values[match.value].name), layers.size());
    if (is_new) followed_.layers.push_back({std::string(layer->first)});
    std::vector<double>& scores = followed_.layers[layer->second].scores;
    for (const Segment& each : match.segments) {
      const auto position = static_cast<std::size_t>(match.form->tokens[each.row].position);
      scores.resize(std::max(scores.size(), position + 1), -1);
      scores[position] =
          std::max<double>(scores[position], match.kind == Match::accused ? each.score : std::min(each.score, 1.0F));
    }
  }

  void count_partners() {
    std::map<std::string, std::size_t> alone;
    for (Id number = 0; number < sheets_.all.size(); ++number) {
      const Sheet& sheet = sheets_[number];
      if (!sheet.has_news || sheet.is_short() || sheet.is_sum) continue;
      ++followed_.tensors;
      if (!rows_.contains(number))
        ++alone[sheet.operand.dump->op_type.empty() ? sheet.operand.dump->op_name : sheet.operand.dump->op_type];
    }
    followed_.unpaired.assign(alone.begin(), alone.end());
    std::ranges::stable_sort(followed_.unpaired, std::greater(), [](const auto& each) { return each.second; });
    for (const Value& value : ledger_.values) {
      followed_.values += value.width >= kWindow;
      followed_.paired_values += value.width >= kWindow && !value.matches.empty();
    }
  }

  // A token that the run lacks changes all that come after it. Those before the first that it has may only be undumped.
  [[nodiscard]] std::optional<Token> token_lacking_before(const Token& wrong) {
    const auto first = ledger_.tokens.lower_bound({wrong.sequence, 0});
    if (first == ledger_.tokens.end() || wrong < first->first) return std::nullopt;
    for (Token token = first->first; token < wrong; ++token.position) {
      if (!ledger_.tokens.contains(token)) return token;
    }
    const Owner& owner = first->second;
    if (first->first.position == 0) return std::nullopt;
    if (owner.line > 0 && !ledger_.owners.is_ours(owner.group, owner.line - 1))
      return Token{wrong.sequence, first->first.position - 1};
    comparison_.notes.push_back(
        fmt::format("the run has nothing for the first {} of the reference; if it had other ones, that is the cause",
                    counted(first->first.position, "token")));
    return std::nullopt;
  }

  void note_tokens(const Culprit& culprit) {
    std::optional<Token> wrong;
    if (culprit.sign != nullptr && !culprit.sign->form->tokens.empty()) {
      for (const Segment& each : culprit.sign->segments)
        wrong = std::min(wrong.value_or(Token{INT64_MAX}), culprit.sign->form->tokens[each.row]);
      followed_.wrong_token = {wrong->sequence, wrong->position};
    }
    if (!wrong && !ledger_.tokens.empty()) wrong = ledger_.tokens.rbegin()->first;
    if (const auto lacking = wrong ? token_lacking_before(*wrong) : std::nullopt)
      followed_.lacking_token = lacking->position;
  }

  void note_weight(const Culprit& culprit) {
    const auto ours = sheets_.weights.find(sheets_[culprit.sheet].operand.dump);
    for (const Weight& weight : answers_.weights) {
      if (ours != sheets_.weights.end() && followed_.weight.empty() && is_another_weight(weight.values, ours->second))
        followed_.weight = weight.name;
    }
  }

  // Its row is that of the sign, if it has none of its own.
  [[nodiscard]] Suspect suspect_for(const Culprit& culprit) {
    const auto own = rows_.find(culprit.sheet);
    if (own != rows_.end() && scored_[own->second].cause) return scored_[own->second];
    Suspect subject{
        {culprit.sheet, 0, nullptr, {.actual = sheets_[culprit.sheet].operand, .golden = {}}}, 0, kCertainScore};
    subject.row.judgement = {Verdict::mismatch, "it is like nothing that the reference computes here"};
    subject.row.judgement.deviation = Deviation{.rms = 1};
    subject.row.judgement.shape = store::logical_shape(*subject.row.pair.actual.tensor);
    if (!culprit.values.empty()) subject.row.pair.golden = reference_for(culprit.values.back());
    followed_.is_gross = true;
    return subject;
  }

  void blame(const Culprit& culprit) {
    note_tokens(culprit);
    note_weight(culprit);
    const Cause cause = !followed_.weight.empty()                     ? Cause::weight
                        : culprit.is_given || followed_.lacking_token ? Cause::input
                                                                      : Cause::made;
    Diagnosis& diagnosis = comparison_.diagnosis.emplace(Diagnosis{cause, suspect_for(culprit)});
    diagnosis.subject.cause = cause;
    std::vector<Row>& rows = comparison_.rows;
    auto at = std::ranges::lower_bound(rows, culprit.sheet, {}, &Row::operator_index);
    at = rows_.contains(culprit.sheet) ? at : rows.insert(at, diagnosis.subject.row);
    *at = diagnosis.subject.row;
    comparison_.first_mismatch = at - rows.begin();
    if (cause != Cause::input) comparison_.culprit = comparison_.first_mismatch;

    followed_.is_on_any_device = culprit.is_on_any_device;
    for (const Id each : culprit.values)
      followed_.theirs.push_back({ledger_.values[each].name, ledger_.values[each].source});
    for (const Id each : culprit.sheets) {
      const store::Dump& dump = *sheets_[each].operand.dump;
      const bool is_new = followed_.ours.empty() || followed_.ours.back().name != dump.op_name;
      if (each >= culprit.sheet && is_new && followed_.ours.size() < kLongestStretch)
        followed_.ours.push_back({dump.op_name, dump.source ? *dump.source : ""});
    }
    if (culprit.sign == nullptr) return;
    followed_.sign = scored_[rows_.at(culprit.sign->sheet)];
    if (!answers_.effects.empty()) followed_.effect = answers_.effects[0];
    if (!followed_.is_gross && cause == Cause::made && culprit.sign->sheet == culprit.sheet)
      find_pattern_of(*culprit.sign, diagnosis);
  }

  void find_pattern_of(const Match& match, Diagnosis& diagnosis) const {
    const auto [actual, expected] = as_tensors(ledger_, match, match.expected);
    const store::Dump* dump = sheets_[match.sheet].operand.dump;
    if (auto pattern = find_pattern({0, 0, nullptr, {{dump, &actual}, {dump, &expected}}, match.judgement}, 0))
      diagnosis.pattern = std::move(*pattern);
  }

  void rank_losses() {
    const std::vector<Matches> losses = errors_to_weigh(ledger_, std::nullopt);
    comparison_.is_quantised = !losses.empty();
    for (std::size_t i = 0; i < losses.size() && i < answers_.effects.size(); ++i) {
      const Match* worst =
          std::ranges::max(losses[i], {}, [](const Match* each) { return each->judgement.deviation->rms; });
      followed_.losses.push_back(
          {scored_[rows_.at(worst->sheet)], ledger_.values[worst->value].name, answers_.effects[i]});
    }
    std::ranges::stable_sort(followed_.losses, std::greater(), &Followed::Loss::effect);
    if (followed_.losses.empty() || answers_.final_error <= kQuantised.relative) return;
    comparison_.diagnosis = Diagnosis{Cause::accumulated, followed_.losses[0].suspect};
    comparison_.first_mismatch = rows_.at(static_cast<Id>(followed_.losses[0].suspect.row.operator_index));
  }

  void rank_suspects() {
    constexpr std::size_t kMostSuspects = 10;
    std::vector<const Suspect*> listed;
    for (const Suspect& each : scored_) listed.push_back(&each);
    std::ranges::stable_sort(listed, std::greater(), &Suspect::score);
    for (auto each = followed_.losses.rbegin(); each != followed_.losses.rend(); ++each)
      listed.insert(listed.begin(), &each->suspect);
    if (comparison_.diagnosis) listed.insert(listed.begin(), &comparison_.diagnosis->subject);
    std::set<std::string_view> names;
    for (const Suspect* each : listed) {
      if (names.size() < kMostSuspects && names.insert(each->row.op_name()).second)
        comparison_.suspects.push_back(*each);
    }
  }

  const Ledger& ledger_;
  const Sheets& sheets_;
  const Answers& answers_;
  Comparison& comparison_;
  Followed& followed_;
  const Rules rules_;
  const std::optional<Culprit> culprit_ = find_culprit(ledger_, rules_);
  std::vector<Suspect> scored_;     // a row each, until a culprit's is added
  std::map<Id, std::size_t> rows_;  // by sheet, into those
};

}  // namespace

Questions Follower::questions() const {
  const std::optional<Culprit> culprit = find_culprit(ledger_, Rules());
  Questions questions{culprit ? culprit->values : std::vector<Id>(), {}, {}};
  for (const Matches& matches : errors_to_weigh(ledger_, culprit)) {
    std::vector<Part>& parts = questions.errors.emplace_back();
    for (const Match* each : matches) parts.push_back(part_of(ledger_, *each, /*is_error=*/true));
  }
  for (const Match& match : ledger_.matches) {
    if (ledger_.values[match.value].is_required && !questions.errors.empty())
      questions.results.push_back(part_of(ledger_, match, /*is_error=*/false));
  }
  return questions;
}

Comparison Follower::finish(const Answers& answers, bool allow_unpaired) const {
  Comparison comparison;
  comparison.notes = store::notes_of(run_);
  comparison.errors = ledger_.sheets.errors;
  comparison.is_cut_short = run_.is_cut_short;
  comparison.has_holes = run_.is_incomplete();
  comparison.allow_unpaired = allow_unpaired;
  run_.add_to(comparison.keep_alive);
  Answerer(ledger_, answers, comparison).answer();
  return comparison;
}

}  // namespace datadump::analysis::following
