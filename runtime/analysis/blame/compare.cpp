#include "runtime/analysis/blame/compare.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "runtime/analysis/blame/error_flow.hpp"
#include "runtime/analysis/pairing/alignment.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

// Steps and models that are not shown need not be read.
bool is_analysed(const store::Dump& dump, const store::Filter& filter) {
  return store::Filter{.models = filter.models, .steps = filter.steps}.keeps(dump);
}

void drop_edges_from_other_steps(Dataflow& dataflow, const store::Filter& filter) {
  if (filter.steps.empty()) return;
  for (const store::Dump* dump : dataflow.order()) {
    std::vector<Edge> edges(dataflow.edges_into(*dump).begin(), dataflow.edges_into(*dump).end());
    if (std::erase_if(edges, [&](const Edge& edge) { return !is_analysed(*edge.source.dump, filter); }) > 0)
      dataflow.set_edges(*dump, std::move(edges));
  }
}

bool dumps_inputs(const store::Run& run) { return std::ranges::any_of(run.dumps, shows_inputs_are_dumped); }

// Whether one side of an input shows the operator's result, and the other what it read.
bool is_half_in_place(const Pair& pair) {
  return pair.actual.tensor != nullptr && pair.golden.tensor != nullptr &&
         holds_result(*pair.actual.dump, *pair.actual.tensor) != holds_result(*pair.golden.dump, *pair.golden.tensor);
}

ErrorFlow select_rows(Pairing& pairing, bool actual_has_inputs, bool golden_has_inputs, const CompareOptions& options,
                      std::vector<std::string>& notes) {
  const store::Filter exclusion{.op_names = options.excluded};
  ErrorFlow flow;
  flow.has_own_tolerance = options.criteria.are_given();
  flow.is_exact = options.criteria.are_exact();
  flow.rows.reserve(std::transform_reduce(pairing.operators.begin(), pairing.operators.end(), std::size_t{0},
                                          std::plus(), [](const PairedOperator& each) { return each.pairs.size(); }));
  std::size_t undumped_inputs = 0;
  std::size_t lone_incidentals = 0;
  for (std::size_t index = 0; PairedOperator & paired : pairing.operators) {
    if (paired.pairs.empty() || !is_analysed(*paired.pairs[0].subject().dump, options.filter)) continue;
    const store::Dump& dump = *paired.pairs[0].subject().dump;
    const bool has_id =
        options.graph_ids.empty() || (paired.node != nullptr && store::is_in(options.graph_ids, paired.node->id));
    const bool is_excluded = !options.excluded.empty() && exclusion.keeps(dump);
    const std::size_t first = flow.rows.size();
    OperatorRows op{first, first, first + paired.pairs.size(), has_id && !is_excluded && options.filter.keeps(dump),
                    is_excluded || dump.is_passthrough_module};
    for (Pair& pair : paired.pairs) {
      Row& row = flow.rows.emplace_back(Row{index, paired.occurrence, paired.node, std::move(pair)});
      row.pair.may_crop = options.crop;
      const store::Tensor* tensor = row.pair.subject().tensor;
      row.is_shown = op.is_shown && (tensor == nullptr || options.filter.keeps(*tensor));
      row.is_shown &= !row.pair.is_inside_stretch;
      op.first_output += row.is(store::Role::input);
      if (tensor == nullptr || !tensor->problem.empty()) continue;
      if ((row.pair.actual.dump == nullptr || row.pair.golden.dump == nullptr) && dump.is_incidental())
        lone_incidentals += std::exchange(row.is_shown, false) && row.is(store::Role::output);
      if (!row.is(store::Role::input)) continue;
      const bool is_undumped = (row.pair.actual.dump == nullptr && !actual_has_inputs) ||
                               (row.pair.golden.dump == nullptr && !golden_has_inputs);
      undumped_inputs += is_undumped && row.is_shown && row.pair.actual.dump != nullptr;
      if (is_half_in_place(row.pair)) row.pair.golden = {}, row.is_shown = false;
      if (is_undumped) row.is_shown = false;
    }
    if (flow.rows[first].pair.actual.dump != nullptr) flow.operators.push_back(std::move(op));
    ++index;
  }
  pairing.operators = {};
  if (undumped_inputs > 0) {
    notes.push_back(fmt::format("the golden side has no inputs, so {} could not be compared, such as weights",
                                counted(undumped_inputs, "input")));
  }
  if (lone_incidentals > 0) {
    notes.push_back(fmt::format(
        "casts, copies and partial sums that only one run has are compared where they are read; there are {}",
        lone_incidentals));
  }
  return flow;
}

// A first trace shows what is worth a closer look. If anything is, the rules are asked again with what that shows.
void trace_with_evidence(ErrorFlow& flow, const Dataflow& dataflow, const Rules& rules, const Rerun& rerun) {
  std::vector<std::pair<std::size_t, bool>> untraced;
  untraced.reserve(flow.rows.size());
  for (const Row& row : flow.rows) untraced.emplace_back(row.trace.size(), row.is_tolerated);
  const auto trace_again = [&] {
    for (std::size_t i = 0; i < flow.rows.size(); ++i) {
      flow.rows[i].trace.resize(untraced[i].first);
      flow.rows[i].is_tolerated = untraced[i].second;
    }
    trace_errors(flow, dataflow, rules);
  };
  trace_errors(flow, dataflow, rules);
  if (flow.is_exact) return;
  if (stop_where_runs_part(flow)) trace_again();
  const bool has_doubts = pool_scores(flow);
  if (rerun_suspects(flow, rerun) || has_doubts) trace_again();
}

void note_masks(std::span<const Row> rows, std::vector<std::string>& notes) {
  const auto has_masks = [](const Row& row) { return row.judgement.saturated_masks > 0; };
  const auto first = std::ranges::find_if(rows, has_masks);
  if (first == rows.end()) return;
  notes.push_back(fmt::format("a mask that each run holds as its own type's limit is taken as equal in {}, from {} on",
                              counted(std::ranges::count_if(rows, has_masks), "tensor"), first->op_name()));
}

void suggest_crop(std::span<const Row> rows, std::vector<std::string>& notes) {
  const auto may_be_padded = [](const Row& row) {
    return row.judgement.deviation && row.judgement.deviation->has_other_shape &&
           row.pair.actual.tensor->storage.file && row.pair.golden.tensor->storage.file && needs_crop(row.pair);
  };
  if (const auto first = std::ranges::find_if(rows, may_be_padded); first != rows.end()) {
    notes.push_back(
        fmt::format("at {}, one side is larger; if it is padded, --crop compares what both have", first->op_name()));
  }
}

}  // namespace

std::size_t Comparison::count(Verdict verdict) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(rows, [&](const Row& row) { return row.is_shown && row.judgement.verdict == verdict; }));
}

std::size_t Comparison::paired_by_statistics() const {
  return static_cast<std::size_t>(std::ranges::count_if(rows, [](const Row& row) {
    return row.is_shown && row.judgement.deviation && row.judgement.deviation->is_from_statistics;
  }));
}

Comparison compare(const store::Run& actual, const store::Run& golden, const CompareOptions& options) {
  Pairing pairing = pair_runs(actual, golden, options.graph);
  Comparison comparison;
  comparison.keep_alive = std::move(pairing.keep_alive);
  comparison.allow_unpaired = options.allow_unpaired;
  comparison.notes = std::move(pairing.notes);
  comparison.is_cut_short = actual.is_cut_short || golden.is_cut_short;
  comparison.has_holes = actual.is_incomplete() || golden.is_incomplete();
  comparison.errors = actual.errors;
  std::ranges::copy(golden.errors, std::back_inserter(comparison.errors));
  if (golden.processes > std::max(actual.processes, 1U)) {
    comparison.errors.push_back(fmt::format(
        "{} has the same steps from {} processes, and {} from fewer; name the directory of the one to compare with",
        golden.path.native(), golden.processes, actual.path.native()));
  }

  const Rules rules;
  drop_edges_from_other_steps(pairing.dataflow, options.filter);
  ErrorFlow flow = select_rows(pairing, dumps_inputs(actual), dumps_inputs(golden), options, comparison.notes);
  judge_rows(flow, pairing.dataflow, rules, options, comparison.notes);
  note_masks(flow.rows, comparison.notes);
  suggest_crop(flow.rows, comparison.notes);
  trace_with_evidence(flow, pairing.dataflow, rules, options.rerun);
  comparison.unjudged_steps = flow.unjudged_steps;
  assign_blame(std::move(flow), pairing.dataflow, rules, comparison);

  if (comparison.diagnosis && !actual.order_note.empty()) comparison.notes.push_back(actual.order_note);
  for (const store::Run* run : {&actual, &golden})
    std::ranges::move(store::notes_of(*run), std::back_inserter(comparison.notes));
  if (comparison.paired() == 0 && comparison.errors.empty()) {
    comparison.errors.push_back(
        fmt::format("nothing in {} pairs with anything in {}{}", actual.path.native(), golden.path.native(),
                    options.graph != nullptr ? "" : "; if the compiler fused or renamed operators, give --graph"));
  }
  return comparison;
}

}  // namespace datadump::analysis
