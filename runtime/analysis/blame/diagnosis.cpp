#include "runtime/analysis/blame/diagnosis.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "runtime/analysis/blame/assessment.hpp"
#include "runtime/analysis/dataflow/collectives.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using Assessments = std::vector<const Assessment*>;

class Ranking {
 public:
  Ranking(std::span<Row> rows, const Dataflow& dataflow, const BlameOptions& options)
      : rows_(rows),
        dataflow_(dataflow),
        options_(options),
        flow_(trace_errors(rows, dataflow, options.flow)),
        is_harmless_(rows.size()) {}

  Blame blame() {
    Assessments lasting;
    Assessments healing;
    Assessments harmless;
    Assessments hidden;
    for (const Assessment& each : flow_.assessments) {
      if (!each.cause || is_excluded(each.row)) continue;
      const Reach& reach = flow_.rows[each.row].reach;
      is_harmless_[each.row] = reach.end ? each.is_rounding && !reach.bad_end : is_harmless(each);
      if (is_harmless_[each.row] && reach.mismatch) harmless.push_back(&each);
      if (is_harmless_[each.row] || each.cause == Cause::precision) continue;
      if (options_.flow.has_own_tolerance && !reach.mismatch) continue;
      (!reach.shown ? hidden : reach.end ? lasting : healing).push_back(&each);
    }

    Blame blame;
    blame.is_quantised =
        std::ranges::any_of(flow_.rows, [](const RowTrace& each) { return each.outflow.is_quantised; });
    const Assessment* chosen = choose(lasting.empty() ? healing : lasting);
    mark_harmless_rows(chosen);
    chosen != nullptr ? blame_on(*chosen, blame) : explain_bad_end(blame);
    rank_suspects(blame);
    if (blame.diagnosis) blame.first_mismatch = first_mismatch(blame);
    add_notes(harmless, choose(hidden), blame);
    return blame;
  }

 private:
  [[nodiscard]] const store::Dump& dump_of(std::size_t row) const { return *rows_[row].pair.actual.dump; }
  [[nodiscard]] const OperatorTrace& operator_of(std::size_t row) const {
    return flow_.operators[rows_[row].operator_index];
  }
  [[nodiscard]] bool is_excluded(std::size_t row) const {
    return options_.excluded_operators[rows_[row].operator_index] != 0;
  }
  [[nodiscard]] bool is_mismatch(std::size_t row) const { return rows_[row].judgement.verdict == Verdict::mismatch; }

  [[nodiscard]] std::optional<ErrorPattern> pattern_at(const Assessment& each) const {
    const auto pattern = find_pattern(rows_[each.row], std::isfinite(each.input_error) ? each.input_error : 0);
    return pattern ? std::optional(*pattern) : std::nullopt;
  }

  // For a difference that heals. Wrong numbers that a kernel computed are still a bug if this input happens to hide
  // them, as a ReLU or a normalisation can. Another order of the same numbers, or garbage that is cut off, is none.
  [[nodiscard]] bool is_harmless(const Assessment& each) const {
    if (each.cause == Cause::overwritten) return false;
    const RowTrace& trace = flow_.rows[each.row];
    if (each.cause != Cause::made || trace.outflow.is_unbounded || !trace.healed_by) return true;
    const Deviation& own = *rows_[each.row].judgement.deviation;
    if (is_permutation(rows_[each.row], each.input_error + trace.outflow.unit)) return true;
    const Deviation& left = *rows_[*trace.healed_by].judgement.deviation;
    const auto pattern = left.count < own.count ? pattern_at(each) : std::nullopt;
    if (!pattern || pattern->kind == Pattern::gain || pattern->kind == Pattern::offset) return false;
    // A mean also has fewer elements, and less error by the root of their number.
    const double averaging =
        std::sqrt(static_cast<double>(own.count) / static_cast<double>(std::max<std::uint64_t>(left.count, 1)));
    return pattern->kind == Pattern::tail || pattern->kind == Pattern::channel || own.rms > 3 * averaging * left.rms;
  }

  [[nodiscard]] const Assessment* choose(const Assessments& candidates) const {
    double highest = 0;
    for (const Assessment* each : candidates) highest = std::max(highest, each->score);
    const Assessment* first = nullptr;
    for (const Assessment* each : candidates) {
      if (!is_clear_score(each->score, highest)) continue;
      // Different inputs explain only what they reach. A fault apart from them is worth more.
      const bool replaces_input = first != nullptr && first->cause == Cause::input &&
                                  rows_[first->row].is(store::Role::input) && each->cause == Cause::made &&
                                  !has_tainted_input(each->row);
      if (first == nullptr || replaces_input || precedes_across_devices(dump_of(each->row), dump_of(first->row)))
        first = each;
    }
    return first;
  }

  [[nodiscard]] bool has_tainted_input(std::size_t row) const {
    return std::ranges::any_of(operator_of(row).feeds,
                               [&](const Feed& feed) { return flow_.rows[feed.row].is_tainted; });
  }

  void mark_harmless_rows(const Assessment* chosen) {
    const bool heals = chosen != nullptr && !flow_.rows[chosen->row].reach.end;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (!is_mismatch(i)) continue;
      const RowTrace& trace = flow_.rows[i];
      const bool may_follow_culprit = heals && i >= chosen->row && i <= flow_.rows[chosen->row].healed_by.value_or(i);
      const bool is_only_masks = rows_[i].judgement.deviation->has_other_masks && !trace.reach.end && !trace.is_tainted;
      rows_[i].is_harmless =
          is_harmless_[i] || is_only_masks || (trace.is_tainted && !trace.reach.end && !may_follow_culprit);
    }
    // A reader that ignores a difference does not make it harmless. An input that shows the result goes with that.
    for (const OperatorTrace& op : flow_.operators) {
      for (std::size_t input = op.first; input < op.first_output; ++input) {
        if (is_mismatch(input) && holds_result(dump_of(input), *rows_[input].pair.actual.tensor))
          rows_[input].is_harmless = rows_[op.first_output].is_harmless;
      }
      for (const Feed& feed : op.feeds) {
        if (feed.source && is_mismatch(*feed.source) && !rows_[*feed.source].is_harmless)
          rows_[feed.row].is_harmless = false;
      }
    }
  }

  [[nodiscard]] Suspect suspect_of(const Assessment& each) const {
    return {rows_[each.row], each.input_error, each.score, each.cause, each.cause && !flow_.rows[each.row].reach.end};
  }

  [[nodiscard]] Diagnosis diagnosis_of(Cause cause, const Assessment& each) const {
    Diagnosis diagnosis{.cause = cause, .subject = suspect_of(each), .certainty = each.certainty};
    if (cause != Cause::accumulated) diagnosis.pattern = pattern_at(each);
    if (cause != Cause::made && diagnosis.pattern) diagnosis.pattern->drop_advice();
    if (const auto healer = flow_.rows[each.row].healed_by; healer && diagnosis.subject.heals)
      diagnosis.healed_by = rows_[*healer];

    const OperatorTrace& op = operator_of(each.row);
    std::vector<Feed> feeds = op.feeds;
    std::erase_if(feeds, [](const Feed& feed) { return feed.is_guess; });
    std::ranges::stable_sort(feeds, std::greater(), [&](const Feed& feed) {
      return std::tuple(feed.row == each.row, feed.source.has_value(), rows_[feed.row].error());
    });
    for (const Feed& feed : std::span(feeds).first(std::min(feeds.size(), kMaxNeighbours)))
      diagnosis.sources.push_back(rows_[feed.source.value_or(feed.row)]);
    if (cause == Cause::overwritten)
      diagnosis.between = dataflow_.between(dump_of(*feeds[0].source), dump_of(each.row));

    const auto reads_it = [&](const Feed& feed) {
      return !feed.is_guess && feed.source >= op.first_output && feed.source < op.end;
    };
    for (const OperatorTrace& other : flow_.operators) {
      if (diagnosis.readers.size() < kMaxNeighbours && std::ranges::any_of(other.feeds, reads_it))
        diagnosis.readers.push_back(rows_[std::min(other.first_output, other.end - 1)]);
    }
    return diagnosis;
  }

  void blame_on(const Assessment& each, Blame& blame) const {
    blame.diagnosis = diagnosis_of(*each.cause, each);
    if (each.cause == Cause::input && dump_of(each.row).is_call_of(CallKind::random)) return;
    if (each.cause != Cause::input || rows_[each.row].is(store::Role::output)) blame.culprit = each.row;
  }

  [[nodiscard]] Assessment assessment_of(std::size_t row) const {
    const auto found = std::ranges::lower_bound(flow_.assessments, row, {}, &Assessment::row);
    return found != flow_.assessments.end() && found->row == row ? *found : Assessment{row};
  }

  template <class Holds>
  [[nodiscard]] std::optional<std::size_t> first_row(Holds holds) const {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (holds(i)) return i;
    }
    return std::nullopt;
  }

  // No operator is at fault, but a result may still be past the tolerance.
  void explain_bad_end(Blame& blame) const {
    const auto end = first_row([&](std::size_t i) { return flow_.rows[i].is_bad_end && !rows_[i].is_harmless; });
    if (!end) return;

    const Assessment* amplifier = nullptr;
    for (const Assessment& each : flow_.assessments) {
      if (!each.cause || !flow_.rows[each.row].reach.bad_end || is_harmless_[each.row]) continue;
      // The difference comes in from outside what is shown.
      if (each.cause != Cause::precision && is_excluded(each.row)) {
        const auto next = first_row([&](std::size_t i) { return i > each.row && is_mismatch(i) && !is_excluded(i); });
        blame.diagnosis = diagnosis_of(Cause::input, assessment_of(next.value_or(*end)));
        return;
      }
      if (amplifier == nullptr && each.cause == Cause::precision && !blame.is_quantised) amplifier = &each;
    }

    // A tolerance that is tighter than rounding, or two masks that differ, leave nothing else to blame.
    Assessment last = assessment_of(*end);
    const bool is_output = rows_[*end].is(store::Role::output);
    if (last.input_error == 0 && (is_output || !flow_.rows[*end].is_tainted) && amplifier == nullptr) {
      last.cause = is_output ? Cause::made : Cause::input;
      return blame_on(last, blame);
    }
    blame.diagnosis =
        amplifier != nullptr ? diagnosis_of(Cause::precision, *amplifier) : diagnosis_of(Cause::accumulated, last);
  }

  // Tensors that strayed by rounding before the fault do not count.
  [[nodiscard]] std::size_t first_mismatch(const Blame& blame) const {
    const Row& subject = blame.diagnosis->subject.row;
    return *first_row([&](std::size_t i) {
      if (rows_[i].pair.actual.tensor == subject.pair.actual.tensor) return true;
      const bool counts =
          flow_.rows[i].is_tainted || blame.diagnosis->cause == Cause::accumulated || options_.flow.has_own_tolerance;
      return counts && is_mismatch(i) && !rows_[i].is_harmless && rows_[i].is_shown;
    });
  }

  void rank_suspects(Blame& blame) const {
    const bool by_added_error =
        !blame.culprit && (blame.is_quantised || (blame.diagnosis && blame.diagnosis->cause == Cause::accumulated));
    // Once the error is large, any operator multiplies it. What counts is where it became so.
    const auto rank = [&](const Assessment* each) {
      const double error = rows_[each->row].judgement.deviation->rms;
      const bool is_fault = each->cause && each->cause != Cause::precision && flow_.rows[each->row].reach.end;
      return std::tuple(blame.culprit == each->row, is_fault, by_added_error && each->input_error <= kLargestSmallError,
                        each->cause || error > each->input_error * (1 + 1e-3),
                        by_added_error ? error * error - each->input_error * each->input_error : each->score);
    };
    Assessments listed;
    for (const Assessment& each : flow_.assessments) {
      const bool is_shown = options_.flow.shown_operators[rows_[each.row].operator_index] != 0;
      if (blame.culprit == each.row || (each.score > 0 && !is_harmless_[each.row] && is_shown)) listed.push_back(&each);
    }
    std::ranges::stable_sort(listed, std::greater(), rank);
    // A fault that shows in every step must not crowd out another.
    std::unordered_set<std::string_view> names;
    for (const Assessment* each : listed) {
      if (names.size() < kMaxSuspects && names.insert(rows_[each->row].op_name()).second)
        blame.suspects.push_back(suspect_of(*each));
    }
  }

  void add_notes(const Assessments& harmless, const Assessment* hidden, Blame& blame) const {
    if (const auto count = std::ranges::count_if(rows_, &Row::is_harmless); count > 0) {
      const Row& first = harmless.empty() ? *std::ranges::find_if(rows_, &Row::is_harmless) : rows_[harmless[0]->row];
      blame.notes.push_back(
          fmt::format("a harmless difference, which hurts nothing downstream, is in {}, from {} of {} on",
                      counted(count, "tensor"), first.slot(), first.op_name()));
    }
    if (hidden != nullptr) {
      blame.notes.push_back(fmt::format("the filters hide a fault in {}, which reaches none of what they show",
                                        rows_[hidden->row].op_name()));
    }
  }

  std::span<Row> rows_;
  const Dataflow& dataflow_;
  const BlameOptions& options_;
  const ErrorFlow flow_;
  std::vector<bool> is_harmless_;  // by row, for those whose assessment has a cause
};

}  // namespace

Blame assign_blame(std::span<Row> rows, const Dataflow& dataflow, const BlameOptions& options) {
  return Ranking(rows, dataflow, options).blame();
}

}  // namespace datadump::analysis
