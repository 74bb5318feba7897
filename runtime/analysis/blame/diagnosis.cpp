// assign_blame, which error_flow.hpp declares.

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "runtime/analysis/blame/error_flow.hpp"
#include "runtime/analysis/blame/order.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using Assessments = std::vector<const Assessment*>;

class Ranking {
 public:
  Ranking(ErrorFlow& flow, const Dataflow& dataflow, Comparison& answer)
      : rows_(flow.rows), flow_(flow), dataflow_(dataflow), answer_(answer), is_harmless_(rows_.size()) {}

  // Until keep_shown(), the answer counts in all rows.
  void blame(const Rules& rules) {
    find_harmless(rules);
    Assessments shown;
    Assessments hidden;
    for (const Assessment& each : flow_.assessments) {
      if (!each.cause || each.cause == Cause::precision || is_harmless_[each.row] || operator_of(each.row).is_excluded)
        continue;
      if (!flow_.has_own_tolerance || reach(each.row).mismatch)
        (reach(each.row).shown ? shown : hidden).push_back(&each);
    }
    answer_.is_quantised = std::ranges::any_of(flow_.errors, &ErrorBound::is_quantised);
    const Assessment* chosen = choose(shown);
    if (!flow_.is_exact) mark_harmless_rows(chosen);
    if (flow_.is_exact) {
      blame_first_difference();
    } else if (chosen != nullptr) {
      blame_on(*chosen);
    } else if (flow_.unjudged_steps > 0) {
      diagnose(Cause::precision, assessment_of(*flow_.parting));
    } else {
      explain_wrong_result();
    }
    rank_suspects();
    if (answer_.diagnosis) answer_.first_mismatch = first_mismatch();
    add_notes(choose(hidden));
    keep_shown();
  }

 private:
  [[nodiscard]] const store::Dump& dump_of(std::size_t row) const { return *rows_[row].pair.actual.dump; }
  [[nodiscard]] const OperatorRows& operator_of(std::size_t row) const {
    return flow_.operators[rows_[row].operator_index];
  }
  [[nodiscard]] const Reach& reach(std::size_t row) const { return flow_.spread.reach[row]; }
  [[nodiscard]] bool is_tainted(std::size_t row) const { return flow_.errors[row].is_tainted; }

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

  void look_at_healer(HarmCase& asked) const {
    const Row& healer = *asked.healed_by;
    const std::vector<InputEdge>& edges = flow_.operators[healer.operator_index].edges;
    const auto has_other_origin = [&](const InputEdge& edge) {
      return is_tainted(edge.row) && flow_.errors[edge.row].origin != asked.error.origin;
    };
    asked.is_undone = healer.pair.stretch != nullptr || !healer.other_arguments.empty() ||
                      std::ranges::any_of(edges, has_other_origin);
    asked.is_selected = std::ranges::any_of(edges, [&](const InputEdge& edge) {
      return rounding_unit(rows_[edge.row].pair.actual.tensor->data_type) == 0;
    });
  }

  void find_harmless(const Rules& rules) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (!rows_[i].is_mismatch() && !(is_tainted(i) && rows_[i].judgement.deviation)) continue;
      const Assessment own = assessment_of(i);
      const Row* healer = reach(i).healed_by ? &rows_[*reach(i).healed_by] : nullptr;
      HarmCase asked{rows_[i], flow_.errors[i], own.cause, own.is_rounding, own.input_error, reach(i), healer};
      if (healer != nullptr) look_at_healer(asked);
      is_harmless_[i] = is_harmless(rules, rows_[i], asked);
    }
  }

  [[nodiscard]] const Assessment* choose(const Assessments& faults) const {
    std::vector<Candidate> candidates;
    for (const Assessment* each : faults) {
      Candidate& candidate = candidates.emplace_back(Candidate::of(dump_of(each->row), *each->cause, each->score));
      candidate.heals = !reach(each->row).end;
      candidate.is_input = rows_[each->row].is(store::Role::input);
      candidate.has_tainted_input = std::ranges::any_of(operator_of(each->row).edges,
                                                        [&](const InputEdge& edge) { return is_tainted(edge.row); });
    }
    return faults.empty() ? nullptr : faults[first_of(candidates)[0]];
  }

  // What follows from an error that heals is harmless too, unless that is the culprit's.
  void mark_harmless_rows(const Assessment* chosen) {
    const bool heals = chosen != nullptr && !reach(chosen->row).end;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const bool may_follow_culprit = heals && i >= chosen->row && i <= reach(chosen->row).healed_by.value_or(i);
      rows_[i].is_harmless =
          rows_[i].is_mismatch() && (is_harmless_[i] || (is_tainted(i) && !reach(i).end && !may_follow_culprit));
    }
    // An input is harmful if its source is. An in-place input takes the output's status.
    for (const OperatorRows& op : flow_.operators) {
      for (Row& input : rows_.subspan(op.first, op.first_output - op.first)) {
        if (input.is_mismatch() && holds_result(*input.pair.actual.dump, *input.pair.actual.tensor))
          input.is_harmless = rows_[op.first_output].is_harmless;
      }
      for (const InputEdge& edge : op.edges) {
        if (edge.source && rows_[*edge.source].is_mismatch() && !rows_[*edge.source].is_harmless)
          rows_[edge.row].is_harmless = false;
      }
    }
  }

  [[nodiscard]] Suspect suspect_of(const Assessment& each) const {
    return {rows_[each.row], each.input_error, each.score, each.cause, each.cause && !reach(each.row).end};
  }

  void diagnose(Cause cause, const Assessment& each) {
    Diagnosis& diagnosis =
        answer_.diagnosis.emplace(Diagnosis{.cause = cause, .subject = suspect_of(each), .certainty = each.certainty});
    if (cause != Cause::accumulated) {
      if (auto pattern = find_pattern(rows_[each.row], std::isfinite(each.input_error) ? each.input_error : 0))
        diagnosis.pattern = std::move(*pattern);
    }
    if (cause != Cause::made && diagnosis.pattern) diagnosis.pattern->drop_advice();
    if (const auto healer = reach(each.row).healed_by; healer && diagnosis.subject.heals)
      diagnosis.healed_by = rows_[*healer];
    const OperatorRows& op = operator_of(each.row);
    std::vector<InputEdge> edges = op.edges;
    std::erase_if(edges, [&](const InputEdge& edge) {
      return edge.is_guess || (rows_[each.row].pair.stretch != nullptr && rows_[edge.row].pair.is_inside_stretch);
    });
    std::ranges::stable_sort(edges, std::greater(), [&](const InputEdge& edge) {
      return std::tuple(edge.row == each.row, edge.source.has_value(), rows_[edge.row].error());
    });
    for (const InputEdge& edge : std::span(edges).first(std::min(edges.size(), kMaxNeighbours)))
      diagnosis.sources.push_back(rows_[edge.source.value_or(edge.row)]);
    if (cause == Cause::overwritten)
      diagnosis.between = dataflow_.between(dump_of(*edges[0].source), dump_of(each.row));

    const auto reads_it = [&](const InputEdge& edge) {
      return !edge.is_guess && edge.source >= op.first_output && edge.source < op.end;
    };
    for (const OperatorRows& other : flow_.operators) {
      if (diagnosis.readers.size() < kMaxNeighbours && std::ranges::any_of(other.edges, reads_it))
        diagnosis.readers.push_back(rows_[std::min(other.first_output, other.end - 1)]);
    }
  }

  void blame_on(const Assessment& each) {
    diagnose(*each.cause, each);
    const bool is_given = rows_[each.row].is(store::Role::input) || dump_of(each.row).is_call_of(CallKind::random);
    if (each.cause != Cause::input || !is_given) answer_.culprit = each.row;
  }

  void blame_first_difference() {
    const auto first = first_row([&](std::size_t i) { return rows_[i].is_mismatch() && rows_[i].is_shown; });
    if (!first) return;
    Assessment own = assessment_of(*first);
    if (!own.cause || own.cause == Cause::precision)
      own.cause = rows_[*first].is(store::Role::output) ? Cause::made : Cause::input;
    blame_on(own);
  }

  // No operator is at fault, but a result may still be past the tolerance.
  void explain_wrong_result() {
    const auto end = std::ranges::find_if(flow_.wrong_results, [&](std::size_t i) { return !rows_[i].is_harmless; });
    if (end == flow_.wrong_results.end()) return;
    const Assessment* amplifier = nullptr;
    for (const Assessment& each : flow_.assessments) {
      if (!each.cause || !reach(each.row).harm || is_harmless_[each.row]) continue;
      if (each.cause != Cause::precision && operator_of(each.row).is_excluded) {  // it comes from outside what is shown
        const auto next = first_row(
            [&](std::size_t i) { return i > each.row && rows_[i].is_mismatch() && !operator_of(i).is_excluded; });
        return diagnose(Cause::input, assessment_of(next.value_or(*end)));
      }
      if (amplifier == nullptr && each.cause == Cause::precision && !answer_.is_quantised) amplifier = &each;
    }
    if (amplifier != nullptr) return diagnose(Cause::precision, *amplifier);
    Assessment last = assessment_of(*end);
    const bool is_output = rows_[*end].is(store::Role::output);
    if (last.input_error != 0 || (!is_output && is_tainted(*end))) return diagnose(Cause::accumulated, last);
    // A tolerance that is tighter than rounding, or two masks that differ, leave nothing else to blame.
    last.cause = is_output ? Cause::made : Cause::input;
    blame_on(last);
  }

  // Tensors that strayed by rounding before the fault do not count.
  [[nodiscard]] std::size_t first_mismatch() const {
    const bool all_count = answer_.diagnosis->cause == Cause::accumulated || flow_.has_own_tolerance;
    return *first_row([&](std::size_t i) {
      return rows_[i].pair.actual.tensor == answer_.diagnosis->subject.row.pair.actual.tensor ||
             ((all_count || is_tainted(i)) && rows_[i].is_mismatch() && !rows_[i].is_harmless && rows_[i].is_shown);
    });
  }

  void rank_suspects() {
    const bool by_added_error =
        !answer_.culprit &&
        (answer_.is_quantised || (answer_.diagnosis && answer_.diagnosis->cause == Cause::accumulated));
    // Once the error is large, any operator multiplies it. What counts is where it became so.
    const auto rank = [&](const Assessment* each) {
      const double error = rows_[each->row].judgement.deviation->rms;
      const bool is_fault = each->cause && each->cause != Cause::precision && reach(each->row).end;
      return std::tuple(answer_.culprit == each->row, is_fault,
                        by_added_error && each->input_error <= kLargestSmallError,
                        each->cause || error > each->input_error * (1 + 1e-3),
                        by_added_error ? error * error - each->input_error * each->input_error : each->score);
    };
    Assessments listed;
    for (const Assessment& each : flow_.assessments) {
      if (answer_.culprit == each.row || (each.score > 0 && !is_harmless_[each.row] && operator_of(each.row).is_shown))
        listed.push_back(&each);
    }
    std::ranges::stable_sort(listed, std::greater(), rank);
    // A fault that shows in every step must not crowd out another.
    std::unordered_set<std::string_view> names;
    for (const Assessment* each : listed) {
      if (names.size() < kMaxSuspects && names.insert(rows_[each->row].op_name()).second)
        answer_.suspects.push_back(suspect_of(*each));
    }
  }

  void add_notes(const Assessment* hidden) {
    if (const auto count = std::ranges::count_if(rows_, &Row::is_harmless); count > 0) {
      const Row& first = rows_[*first_row(
          [&](std::size_t i) { return rows_[i].is_harmless || (is_harmless_[i] && reach(i).mismatch); })];
      answer_.notes.push_back(
          fmt::format("a harmless difference, which hurts nothing downstream, is in {}, from {} of {} on",
                      counted(count, "tensor"), first.slot(), first.op_name()));
    }
    if (hidden != nullptr) {
      answer_.notes.push_back(fmt::format("the filters hide a fault in {}, which reaches none of what they show",
                                          rows_[hidden->row].op_name()));
    }
  }

  // Drops the rows that are not shown, but for those that the answer points at.
  void keep_shown() {
    const std::array pointed{answer_.culprit, answer_.first_mismatch};
    std::size_t kept = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (pointed[0] == i) answer_.culprit = kept;
      if (pointed[1] == i) answer_.first_mismatch = kept;
      if (!rows_[i].is_shown && pointed[0] != i && pointed[1] != i) continue;
      if (rows_[i].judgement.has_other_bytes && !answer_.first_other_bytes) answer_.first_other_bytes = kept;
      if (kept++ != i) rows_[kept - 1] = std::move(rows_[i]);
    }
    answer_.rows = std::move(flow_.rows);
    answer_.rows.erase(answer_.rows.begin() + static_cast<std::ptrdiff_t>(kept), answer_.rows.end());
  }

  std::span<Row> rows_;
  ErrorFlow& flow_;
  const Dataflow& dataflow_;
  Comparison& answer_;
  std::vector<bool> is_harmless_;  // by a rule
};

}  // namespace

void assign_blame(ErrorFlow flow, const Dataflow& dataflow, const Rules& rules, Comparison& comparison) {
  Ranking(flow, dataflow, comparison).blame(rules);
  rules.report(comparison.notes, comparison.errors);
  std::unordered_set<std::string> reported;
  const auto report = [&](std::string error) {
    if (reported.insert(error).second) comparison.errors.push_back(std::move(error));
  };
  for (const Row& row : comparison.rows) {
    if (row.judgement.verdict != Verdict::error) continue;
    report(row.judgement.reason);
    const store::Dump* partner = row.pair.golden.dump;  // both may be damaged
    if (partner != nullptr && !partner->problem.empty()) report(store::problem_text(*partner));
  }
}

}  // namespace datadump::analysis
