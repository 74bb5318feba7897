#include "runtime/analysis/blame/compare.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "runtime/analysis/blame/inheritance.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using store::Role;

bool is_wanted(const PairedOperator& paired, const Pair& pair, const CompareOptions& options) {
  const Operand& subject = pair.subject();
  if (!options.graph_ids.empty() && (paired.node == nullptr || !store::is_in(options.graph_ids, paired.node->id)))
    return false;
  return options.filter.keeps(*subject.dump) && (subject.tensor == nullptr || options.filter.keeps(*subject.tensor));
}

// Judges again what failed by its type, if it was computed from something coarser.
void allow_for_inheritance(Comparison& comparison, const Dataflow& dataflow, const CompareOptions& options) {
  auto heirs = inherited_precisions(comparison.rows, dataflow);
  const auto has_failed = [&](const auto& heir) {
    return comparison.rows[heir.first].judgement.verdict == Verdict::mismatch;
  };
  std::erase_if(heirs, std::not_fn(has_failed));
  const auto judge_again = [&](std::size_t i) {
    Row& row = comparison.rows[heirs[i].first];
    row.judgement = judge(row.pair, heirs[i].second, options.criteria);
  };
  parallel_for(heirs.size(), judge_again, {options.progress, "allowing for rounding"});
  if (const auto excused = std::ranges::count_if(heirs, std::not_fn(has_failed)); excused > 0) {
    comparison.notes.push_back(fmt::format("for {}, the tolerance is that of a coarser or quantised one before it",
                                           counted(excused, "matching tensor")));
  }
}

void note_masks(Comparison& comparison) {
  const auto has_masks = [](const Row& row) { return row.judgement.saturated_masks > 0; };
  const auto first = std::ranges::find_if(comparison.rows, has_masks);
  if (first == comparison.rows.end()) return;
  comparison.notes.push_back(fmt::format("a mask that the run's type cannot hold is taken as equal in {}, from {} on",
                                         counted(std::ranges::count_if(comparison.rows, has_masks), "tensor"),
                                         first->op_name()));
}

// An input that nothing wrote may also come from an operator that was not dumped. So it is taken for a weight only
// if the dump is seen to lead up to its operator: another input was written by a dumped one, and agrees.
bool is_weight(const Dataflow& dataflow, const Comparison& comparison, std::size_t index) {
  const auto is_input_at_an_address = [](const Row& row) {
    return row.is(Role::input) && row.pair.actual.tensor != nullptr && row.pair.actual.tensor->address != 0;
  };
  const auto is_activation = [&](const Row& row) {
    return dataflow.edge_into(*row.pair.actual.dump, *row.pair.actual.tensor) != nullptr;
  };
  const Row& own = comparison.rows[index];
  return is_input_at_an_address(own) && !is_activation(own) &&
         std::ranges::any_of(comparison.operator_of(index), [&](const Row& row) {
           return is_input_at_an_address(row) && row.judgement.verdict == Verdict::match && is_activation(row);
         });
}

void find_culprit(const Dataflow& dataflow, Comparison& comparison) {
  const std::vector<Row>& rows = comparison.rows;
  for (std::size_t i = 0; i < rows.size() && !comparison.culprit; ++i) {
    if (rows[i].judgement.verdict != Verdict::mismatch) continue;
    if (!comparison.first_mismatch) comparison.first_mismatch = i;
    const auto has_input = [own = comparison.operator_of(i)](Verdict verdict) {
      return std::ranges::any_of(
          own, [&](const Row& row) { return row.is(Role::input) && row.judgement.verdict == verdict; });
    };
    const bool inputs_agree = has_input(Verdict::match) && !has_input(Verdict::mismatch) && !has_input(Verdict::error);
    const bool is_first = comparison.first_mismatch == i;
    if (rows[i].is(Role::output) ? inputs_agree || is_first : is_first && is_weight(dataflow, comparison, i))
      comparison.culprit = i;
  }
}

}  // namespace

std::size_t Comparison::count(Verdict verdict) const {
  return static_cast<std::size_t>(
      std::ranges::count(rows, verdict, [](const Row& row) { return row.judgement.verdict; }));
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
  std::vector<Row>& rows = comparison.rows;
  rows.reserve(pairing.operators.size());
  for (PairedOperator& paired : pairing.operators) {
    const std::size_t index = rows.empty() ? 0 : rows.back().operator_index + 1;
    for (Pair& pair : paired.pairs) {
      if (is_wanted(paired, pair, options)) rows.push_back({index, paired.occurrence, paired.node, std::move(pair)});
    }
  }
  const auto judge_one = [&](std::size_t i) {
    rows[i].judgement = judge(rows[i].pair, precision_of(rows[i].pair), options.criteria);
  };
  parallel_for(rows.size(), judge_one, {options.progress, "comparing"});
  if (!options.criteria.are_given()) allow_for_inheritance(comparison, pairing.dataflow, options);
  note_masks(comparison);
  find_culprit(pairing.dataflow, comparison);

  comparison.errors = actual.errors;
  comparison.errors.insert(comparison.errors.end(), golden.errors.begin(), golden.errors.end());
  std::set<std::string> reported;
  const auto report = [&](std::string error) {
    if (reported.insert(error).second) comparison.errors.push_back(std::move(error));
  };
  for (const Row& row : rows) {
    if (row.judgement.verdict != Verdict::error) continue;
    report(row.judgement.reason);
    const store::Dump* partner = row.pair.golden.dump;  // both may be damaged
    if (partner != nullptr && !partner->problem.empty()) report(store::problem_text(*partner));
  }
  return comparison;
}

}  // namespace datadump::analysis
