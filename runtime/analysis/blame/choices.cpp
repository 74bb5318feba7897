// stop_where_runs_part, which error_flow.hpp declares. Two sound runs may pick different tokens, and from then on they
// have nothing in common.

#include <algorithm>
#include <set>

#include "runtime/analysis/blame/error_flow.hpp"

namespace datadump::analysis {
namespace {

bool is_other_index(const Row& row) { return row.is_mismatch() && content_of(row) == Content::index; }

// The steps, with their devices, that were handed an index which differs.
std::set<std::pair<Series, std::uint64_t>> steps_with_other_indices(const ErrorFlow& flow) {
  std::set<std::pair<Series, std::uint64_t>> steps;
  for (const OperatorRows& op : flow.operators) {
    for (const InputEdge& edge : op.edges) {
      const Row& row = flow.rows[edge.row];
      const auto step = flow.rows[op.first].step();
      if (step && is_other_index(row) && (!edge.source || flow.rows[*edge.source].step() != step))
        steps.emplace(series_of(*row.pair.actual.dump->place), *step);
    }
  }
  return steps;
}

}  // namespace

bool stop_where_runs_part(ErrorFlow& flow) {
  const auto handed = steps_with_other_indices(flow);
  for (const Assessment& each : flow.assessments) {
    const Row& row = flow.rows[each.row];
    const store::Dump& dump = *row.pair.actual.dump;
    const bool is_sound = each.cause == Cause::precision || (each.cause && dump.is_call_of(CallKind::random));
    if (!is_sound || !row.step() || !is_other_index(row) || !handed.contains({series_of(*dump.place), *row.step() + 1}))
      continue;
    // Of the earliest step, the last: a router's choice comes before the token's.
    if (!flow.parting || row.step() <= flow.rows[*flow.parting].step()) flow.parting = each.row;
  }
  if (!flow.parting) return false;

  std::set<std::uint64_t> later;
  for (const auto last = flow.rows[*flow.parting].step(); Row & row : flow.rows) {
    if (row.step() <= last || row.judgement.verdict == Verdict::error) continue;
    if (row.is_shown) later.insert(*row.step());
    row.judgement = {Verdict::unpaired, "the runs chose differently in an earlier step"};
    row.is_shown = false;
  }
  flow.unjudged_steps = later.size();
  return true;
}

}  // namespace datadump::analysis
