// rerun_suspects, which error_flow.hpp declares. A score estimates what an operator may do to its inputs' error. To run
// it again on those inputs measures that.

#include <algorithm>

#include "runtime/analysis/blame/check.hpp"
#include "runtime/analysis/blame/error_flow.hpp"

namespace datadump::analysis {
namespace {

// As `check` would give it. Nothing if the call cannot be run.
std::optional<double> score_when_run_again(const Operand& output, const Attributes& arguments, bool is_accused,
                                           const Rerun& rerun) {
  std::vector<Array> runs = rerun(*output.dump, *output.tensor, arguments, is_accused);
  if (runs.empty()) return std::nullopt;
  std::vector<const store::Tensor*> reads;
  for (const store::Tensor& input : tensors_of(*output.dump, store::Role::input)) reads.push_back(&input);
  std::vector<Expected> expected{{output.tensor, {output.dump->op_name, output.tensor->index}, std::move(runs[0])}};
  std::move(runs.begin() + 1, runs.end(), std::back_inserter(expected[0].noise));
  const store::Run nothing;
  Check check(nothing, "the CPU", {});
  check.add(*output.dump, {});
  return check.measure(0, reads, std::move(expected), /*computes_floats=*/false);
}

// The reference is believed only if it gives the golden output from the golden inputs.
std::optional<double> score_when_run_again(const Row& row, bool is_accused, const Rerun& rerun) {
  Attributes arguments = row.pair.actual.dump->call->arguments;
  for (const OtherArgument& other : row.other_arguments)
    std::ranges::find(arguments, other.name, &Attributes::value_type::first)->second = other.golden;
  const auto golden = score_when_run_again(row.pair.golden, row.pair.golden.dump->call->arguments, is_accused, rerun);
  if (!golden || *golden > 1) return std::nullopt;
  return score_when_run_again(row.pair.actual, arguments, is_accused, rerun);
}

bool can_run_again(const Row& row) {
  if (!row.is(store::Role::output) || !row.judgement.deviation || row.pair.stretch != nullptr) return false;
  const auto is_known = [](const Operand& side) {
    return side.dump->call && !side.dump->call->function.empty() && !side.dump->is_call_of(CallKind::random);
  };
  const Deviation& error = *row.judgement.deviation;
  return !error.is_from_statistics && !error.has_nan_or_other_shape() && is_known(row.pair.actual) &&
         is_known(row.pair.golden) && row.pair.actual.dump->op_type == row.pair.golden.dump->op_type;
}

}  // namespace

bool rerun_suspects(ErrorFlow& flow, const Rerun& rerun) {
  struct Cleared {
    std::size_t count = 0;
    double highest = 0;  // of their estimated scores
    double measured = 0;
  };
  std::unordered_map<std::string, Cleared> families;
  std::vector<Series> settled;  // devices whose culprit is found
  bool has_any = false;
  for (const Assessment& each : rerun ? std::span<const Assessment>(flow.assessments) : std::span<const Assessment>()) {
    Row& row = flow.rows[each.row];
    const bool has_other_arguments = !row.other_arguments.empty() && row.error() >= each.first_input_error / 2;
    if ((!each.cause && !has_other_arguments) || flow.operators[row.operator_index].is_excluded) continue;
    const Series device = series_of(*row.pair.actual.dump->place);
    if (std::ranges::count(settled, device) > 0) continue;

    if ((each.cause == Cause::made || has_other_arguments) && can_run_again(row)) {
      Cleared& cleared = families[family_of(row)];
      const bool is_known = cleared.count >= kEnoughReruns && each.score <= cleared.highest && !has_other_arguments;
      row.rerun_score =
          is_known ? cleared.measured : score_when_run_again(row, !flow.chances.contains(each.row), rerun);
      has_any |= row.rerun_score.has_value();
      if (row.rerun_score.value_or(kCertainScore) <= 1) {
        cleared = {cleared.count + 1, std::max(cleared.highest, each.score),
                   std::max(cleared.measured, *row.rerun_score)};
        continue;
      }
    }
    const bool is_fault =
        row.rerun_score || each.cause == Cause::made || each.cause == Cause::weight || each.cause == Cause::overwritten;
    if (is_fault && std::max(each.score, row.rerun_score.value_or(0)) >= kClearScore &&
        (flow.spread.reach[each.row].end || !each.cause))
      settled.push_back(device);
  }
  return has_any;
}

}  // namespace datadump::analysis
