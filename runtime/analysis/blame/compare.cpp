#include "runtime/analysis/blame/compare.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "runtime/analysis/blame/inheritance.hpp"
#include "runtime/analysis/blame/vanishing_gradients.hpp"
#include "runtime/analysis/pairing/alignment.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

// The rows of a comparison before the filters apply, and what those make of each operator.
struct Selection {
  std::vector<Row> rows;
  std::vector<char> shown_operators, excluded_operators;
  std::size_t undumped_inputs = 0;
  std::size_t lone_incidentals = 0;
};

// Steps and models are analysed each by itself, so those that are not shown need not be read.
bool is_analysed(const store::Dump& dump, const store::Filter& filter) {
  return store::Filter{.models = filter.models, .steps = filter.steps}.keeps(dump);
}

bool dumps_inputs(const store::Run& run) { return std::ranges::any_of(run.dumps, shows_inputs_are_dumped); }

// Whether one side of an input shows the operator's result, and the other what it read.
bool is_half_in_place(const Pair& pair) {
  return pair.actual.tensor != nullptr && pair.golden.tensor != nullptr &&
         holds_result(*pair.actual.dump, *pair.actual.tensor) != holds_result(*pair.golden.dump, *pair.golden.tensor);
}

Selection select_rows(Pairing& pairing, bool actual_has_inputs, bool golden_has_inputs, const CompareOptions& options) {
  const store::Filter exclusion{.op_names = options.excluded};
  Selection selection;
  selection.rows.reserve(pairing.operators.size());
  for (PairedOperator& paired : pairing.operators) {
    if (paired.pairs.empty() || !is_analysed(*paired.pairs[0].subject().dump, options.filter)) continue;
    const store::Dump& dump = *paired.pairs[0].subject().dump;
    const bool has_id =
        options.graph_ids.empty() || (paired.node != nullptr && store::is_in(options.graph_ids, paired.node->id));
    const bool is_excluded = !options.excluded.empty() && exclusion.keeps(dump);
    const bool is_shown = has_id && !is_excluded && options.filter.keeps(dump);

    for (Pair& pair : paired.pairs) {
      Row& row = selection.rows.emplace_back(
          Row{selection.shown_operators.size(), paired.occurrence, paired.node, std::move(pair)});
      row.pair.may_crop = options.crop;
      const store::Tensor* tensor = row.pair.subject().tensor;
      row.is_shown = is_shown && (tensor == nullptr || options.filter.keeps(*tensor));
      const bool is_alone = row.pair.actual.dump == nullptr || row.pair.golden.dump == nullptr;
      if (is_alone && dump.is_incidental() && tensor != nullptr && tensor->problem.empty())
        selection.lone_incidentals += std::exchange(row.is_shown, false) && row.is(store::Role::output);
      if (!row.is(store::Role::input) || !tensor->problem.empty()) continue;
      const bool is_undumped = (row.pair.actual.dump == nullptr && !actual_has_inputs) ||
                               (row.pair.golden.dump == nullptr && !golden_has_inputs);
      selection.undumped_inputs += is_undumped && row.is_shown && row.pair.actual.dump != nullptr;
      if (is_half_in_place(row.pair)) row.pair.golden = {}, row.is_shown = false;
      if (is_undumped) row.is_shown = false;
    }
    selection.shown_operators.push_back(static_cast<char>(is_shown));
    selection.excluded_operators.push_back(static_cast<char>(is_excluded || dump.is_passthrough_module));
  }
  return selection;
}

// Judges again what failed by its type, if it was computed from something coarser.
void allow_for_inheritance(std::span<Row> rows, const Dataflow& dataflow, const CompareOptions& options,
                           std::vector<std::string>& notes) {
  if (std::ranges::none_of(rows, [](const Row& row) { return row.judgement.verdict == Verdict::mismatch; })) return;
  auto heirs = inherited_precisions(rows, dataflow);
  const auto has_failed = [&](const auto& heir) { return rows[heir.first].judgement.verdict == Verdict::mismatch; };
  std::erase_if(heirs, std::not_fn(has_failed));
  const auto judge_again = [&](std::size_t i) {
    Row& row = rows[heirs[i].first];
    row.judgement = judge(row.pair, heirs[i].second, options.criteria);
  };
  parallel_for(heirs.size(), judge_again, {options.progress, "allowing for rounding"});
  if (const auto excused = std::ranges::count_if(heirs, std::not_fn(has_failed)); excused > 0) {
    notes.push_back(fmt::format("for {}, the tolerance is that of a coarser or quantised one before it",
                                counted(excused, "matching tensor")));
  }
}

void note_masks(std::span<const Row> rows, std::vector<std::string>& notes) {
  const auto has_masks = [](const Row& row) { return row.judgement.saturated_masks > 0; };
  const auto first = std::ranges::find_if(rows, has_masks);
  if (first == rows.end()) return;
  notes.push_back(
      fmt::format("a mask or a bound that each run holds as its own type's limit is taken as equal in {}, from {} on",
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

// Drops the rows that are not shown, but for those that the answer points at.
void keep_shown(std::vector<Row> rows, const Blame& blame, Comparison& comparison) {
  std::size_t kept = 0;
  std::size_t operator_index = 0;
  std::optional<std::size_t> last_operator;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (blame.culprit == i) comparison.culprit = kept;
    if (blame.first_mismatch == i) comparison.first_mismatch = kept;
    if (!rows[i].is_shown && blame.culprit != i && blame.first_mismatch != i) continue;
    operator_index += last_operator && last_operator != rows[i].operator_index;
    last_operator = std::exchange(rows[i].operator_index, operator_index);
    if (kept++ != i) rows[kept - 1] = std::move(rows[i]);
  }
  rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(kept), rows.end());
  comparison.rows = std::move(rows);
}

void gather_errors(const store::Run& actual, const store::Run& golden, Comparison& comparison) {
  comparison.errors = actual.errors;
  comparison.errors.insert(comparison.errors.end(), golden.errors.begin(), golden.errors.end());
  if (golden.processes > std::max(actual.processes, 1U)) {
    comparison.errors.push_back(fmt::format(
        "{} has the same steps from {} processes, and {} from fewer; name the directory of the one to compare with",
        golden.path.native(), golden.processes, actual.path.native()));
  }
  std::set<std::string> reported;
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

std::span<const Row> Comparison::operator_of(std::size_t row) const {
  const std::size_t index = rows[row].operator_index;
  return {std::ranges::lower_bound(rows, index, {}, &Row::operator_index),
          std::ranges::upper_bound(rows, index, {}, &Row::operator_index)};
}

Comparison compare(const store::Run& actual, const store::Run& golden, const CompareOptions& options) {
  Pairing pairing = pair_runs(actual, golden, options.graph);
  Comparison comparison;
  comparison.keep_alive = std::move(pairing.keep_alive);
  comparison.allow_unpaired = options.allow_unpaired;
  comparison.notes = std::move(pairing.notes);
  comparison.is_cut_short = actual.is_cut_short || golden.is_cut_short;
  comparison.has_holes = actual.is_incomplete() || golden.is_incomplete();
  Selection selection = select_rows(pairing, dumps_inputs(actual), dumps_inputs(golden), options);
  pairing.operators = {};
  std::vector<Row>& rows = selection.rows;
  const auto judge_one = [&](std::size_t i) {
    rows[i].judgement = judge(rows[i].pair, precision_of(rows[i].pair), options.criteria);
  };
  parallel_for(rows.size(), judge_one, {options.progress, "comparing"});
  if (!options.criteria.are_given()) {
    allow_for_inheritance(rows, pairing.dataflow, options, comparison.notes);
    if (const std::size_t excused = allow_for_vanishing_gradients(rows); excused > 0) {
      comparison.notes.push_back(
          fmt::format("what is zero but for rounding is taken as equal in {}", counted(excused, "gradient")));
    }
  }
  note_masks(rows, comparison.notes);
  suggest_crop(rows, comparison.notes);
  if (selection.undumped_inputs > 0) {
    comparison.notes.push_back(
        fmt::format("the golden side has no inputs, so {} could not be compared, such as weights",
                    counted(selection.undumped_inputs, "input")));
  }

  if (selection.lone_incidentals > 0) {
    comparison.notes.push_back(fmt::format(
        "casts, copies and partial sums that only one run has are compared where they are read; there are {}",
        selection.lone_incidentals));
  }

  Blame blame = assign_blame(rows, pairing.dataflow,
                             {{options.criteria.are_given(), selection.shown_operators}, selection.excluded_operators});
  keep_shown(std::move(rows), blame, comparison);
  const auto has_other_bytes = [](const Row& row) { return row.judgement.has_other_bytes; };
  if (const auto first = std::ranges::find_if(comparison.rows, has_other_bytes); first != comparison.rows.end())
    comparison.first_other_bytes = first - comparison.rows.begin();
  if (blame.diagnosis && !actual.order_note.empty()) comparison.notes.push_back(actual.order_note);
  comparison.diagnosis = std::move(blame.diagnosis);
  comparison.suspects = std::move(blame.suspects);
  comparison.is_quantised = blame.is_quantised;
  std::ranges::move(blame.notes, std::back_inserter(comparison.notes));
  gather_errors(actual, golden, comparison);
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
