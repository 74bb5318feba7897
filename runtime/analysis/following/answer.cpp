// Follower::finish.

#include <fmt/format.h>

#include "runtime/analysis/following/attempt.hpp"
#include "runtime/analysis/following/culprit.hpp"
#include "runtime/analysis/following/effects.hpp"
#include "runtime/analysis/following/moves.hpp"
#include "runtime/analysis/following/weights.hpp"
#include "runtime/analysis/measure/pattern.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis::following {
namespace {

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
  Answerer(Ledger& ledger, const Replay& replay, Comparison& comparison)
      : ledger_(ledger),
        sheets_(ledger.sheets),
        replay_(replay),
        effects_(ledger, replay),
        comparison_(comparison),
        followed_(comparison.followed.emplace()) {}

  void answer(const Progress& progress) {
    // Each round may show that a suspect does no harm.
    std::optional<Culprit> culprit = find_culprit(ledger_, rules_);
    for (; culprit && culprit->sign != nullptr && !culprit->sign->effect; culprit = find_culprit(ledger_, rules_))
      effects_.weigh(culprit->sign->kind, culprit->sign->value);
    add_rows();
    count_partners();
    if (!ledger_.lost.empty()) followed_.missing_result = ledger_.values[ledger_.lost.begin()->first].name;
    if (culprit) {
      blame(*culprit);
    } else {
      rank_losses(progress);
    }
    followed_.final_error = ledger_.final_error.value_or(0);
    rank_suspects();
    rules_.report(comparison_.notes, comparison_.errors);
  }

 private:
  [[nodiscard]] Operand reference_for(Id value) const {
    const Value& own = ledger_.values[value];
    static const store::Place kNowhere;
    const auto dump = std::make_shared<const store::Dump>(store::Dump{.file = reference_label(),
                                                                      .place = &kNowhere,
                                                                      .op_type = own.type,
                                                                      .op_name = own.name,
                                                                      .tensors = {{.data_type = DataType::float32}}});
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
      if (!sheet.has_news || sheet.is_view || sheet.is_short() || sheet.is_sum) continue;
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
    const Token before{wrong.sequence, first->first.position - 1};
    if (before.position < 0 || ledger_.prompt.is_padding(before)) return std::nullopt;
    if (owner.line > 0 && !ledger_.owners.is_ours(owner.group, owner.line - 1)) return before;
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
    for (const Id value : ours != sheets_.weights.end() ? culprit.values : std::vector<Id>()) {
      for (const Weight& weight : replay_.weights(value)) {
        if (followed_.weight.empty() && is_another_weight(weight.values, ours->second)) followed_.weight = weight.name;
      }
    }
  }

  // One that pairs with nothing has no error that could be measured.
  [[nodiscard]] Suspect suspect_for(const Culprit& culprit) {
    const auto own = rows_.find(culprit.sheet);
    if (own != rows_.end() && scored_[own->second].cause) return scored_[own->second];
    Suspect subject{
        {culprit.sheet, 0, nullptr, {.actual = sheets_[culprit.sheet].operand, .golden = {}}}, 0, kCertainScore};
    subject.row.judgement = {Verdict::mismatch, "it is like nothing that the reference computes here"};
    subject.row.judgement.shape = store::logical_shape(*subject.row.pair.actual.tensor);
    if (!culprit.values.empty()) subject.row.pair.golden = reference_for(culprit.values.back());
    followed_.is_gross = true;
    followed_.is_out_of_order = is_out_of_order(ledger_, sheets_[culprit.sheet]);
    return subject;
  }

  void blame(const Culprit& culprit) {
    note_tokens(culprit);
    note_weight(culprit);
    for (const Value& each : std::span(ledger_.values).first(culprit.values.empty() ? 0 : culprit.values.back() + 1))
      followed_.draws_before |=
          each.is_random && std::ranges::none_of(each.matches, [&](Id match) { return ledger_.is_settled(match); });
    const Cause cause = !followed_.weight.empty()                                               ? Cause::weight
                        : culprit.is_given || followed_.draws_before || followed_.lacking_token ? Cause::input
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
    if (ledger_.final_error) followed_.effect = culprit.sign->effect;
    if (!followed_.is_gross && cause == Cause::made && culprit.sign->sheet == culprit.sheet)
      find_pattern_of(*culprit.sign, diagnosis);
  }

  void find_pattern_of(const Match& match, Diagnosis& diagnosis) const {
    const auto [actual, expected] = as_tensors(ledger_, match, match.expected);
    const store::Dump* dump = sheets_[match.sheet].operand.dump;
    if (auto pattern = find_pattern({0, 0, nullptr, {{dump, &actual}, {dump, &expected}}, match.judgement}, 0))
      diagnosis.pattern = std::move(*pattern);
  }

  // A quantised product that is far off pairs with nothing, and its loss shows where it is added to something.
  [[nodiscard]] Followed::Loss loss_of(const Match& match) const {
    const Value& value = ledger_.values[match.value];
    Followed::Loss loss{scored_[rows_.at(match.sheet)], value.name, *match.effect};
    const std::vector<Id> stretch = ledger_.stretch_to(match.sheet, kLongestStretch);
    for (const Id parent : value.reads_matrix || stretch.size() < 2 ? std::vector<Id>() : value.parents) {
      if (!ledger_.values[parent].reads_matrix) continue;
      loss.name = ledger_.values[parent].name;
      loss.suspect.row.pair.actual = sheets_[stretch[stretch.size() - 2]].operand;
    }
    return loss;
  }

  void rank_losses(const Progress& progress) {
    std::map<std::string_view, const Match*> worst;
    for (const Match& match : ledger_.matches) {
      if (match.kind != Match::lossy || match.windows == 0) continue;
      const Match*& known = worst[ledger_.values[match.value].name];
      if (known == nullptr || known->judgement.deviation->rms < match.judgement.deviation->rms) known = &match;
    }
    comparison_.is_quantised = !worst.empty();
    for (const auto& [name, match] : worst) {
      effects_.weigh(Match::lossy, match->value);
      followed_.losses.push_back(loss_of(*match));
      if (progress) progress("weighing the losses", followed_.losses.size(), worst.size());
    }
    std::ranges::stable_sort(followed_.losses, std::greater(), &Followed::Loss::effect);
    if (followed_.losses.empty() || ledger_.final_error.value_or(0) <= kQuantised.relative) return;
    comparison_.diagnosis = Diagnosis{Cause::accumulated, followed_.losses[0].suspect};
    comparison_.first_mismatch = rows_.at(static_cast<Id>(followed_.losses[0].suspect.row.operator_index));
  }

  void rank_suspects() {
    std::vector<const Suspect*> listed;
    listed.reserve(1 + followed_.losses.size() + scored_.size());
    if (comparison_.diagnosis) listed.push_back(&comparison_.diagnosis->subject);
    for (const Followed::Loss& each : followed_.losses) listed.push_back(&each.suspect);
    for (const Suspect& each : scored_) listed.push_back(&each);
    std::ranges::stable_sort(std::span(listed).last(scored_.size()), std::greater(), &Suspect::score);
    std::set<std::string_view> names;
    for (const Suspect* each : listed) {
      if (names.size() < kMaxSuspects && names.insert(each->row.op_name()).second)
        comparison_.suspects.push_back(*each);
    }
  }

  const Ledger& ledger_;
  const Sheets& sheets_;
  const Replay& replay_;
  Effects effects_;
  Comparison& comparison_;
  Followed& followed_;
  const Rules rules_;
  std::vector<Suspect> scored_;     // a row each, until a culprit's is added
  std::map<Id, std::size_t> rows_;  // by sheet, into those
};

}  // namespace

Comparison Follower::finish(const Replay& replay, bool allow_unpaired, const Progress& progress) {
  Comparison comparison;
  comparison.notes = store::notes_of(run_);
  comparison.errors = ledger_.sheets.errors;
  comparison.is_cut_short = run_.is_cut_short;
  comparison.has_holes = run_.is_incomplete();
  comparison.allow_unpaired = allow_unpaired;
  run_.add_to(comparison.keep_alive);
  Answerer(ledger_, replay, comparison).answer(progress);
  return comparison;
}

}  // namespace datadump::analysis::following
