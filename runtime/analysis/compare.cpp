#include "runtime/analysis/compare.hpp"

#include <algorithm>
#include <set>

namespace datadump::analysis {
namespace {

using store::Role;

bool is_wanted(const PairedOperator& paired, const Pair& pair, const CompareOptions& options) {
  const Operand& subject = pair.subject();
  if (!options.graph_ids.empty() && (paired.node == nullptr || !store::is_in(options.graph_ids, paired.node->id)))
    return false;
  return options.filter.keeps(*subject.dump) && (subject.tensor == nullptr || options.filter.keeps(*subject.tensor));
}

// An output cannot be more exact than what it was made from. So a Cast to float32 is not blamed for the rounding
// that its float16 input brought along.
void judge_operator(std::span<Row> rows, const Criteria& criteria) {
  Precision inherited;
  for (Row& row : rows) {
    const Precision own = precision_of(row.pair);
    const bool inherits = row.is(Role::output) && own.relative > 0;
    row.judgement =
        judge(row.pair, inherits ? Precision{std::max(own.relative, inherited.relative), own.floor} : own, criteria);
    const bool is_rounded = row.judgement.verdict == Verdict::match &&
                            (!row.judgement.metrics || row.judgement.metrics->max_absolute_error > 0);
    if (row.is(Role::input) && is_rounded) inherited = coarser(inherited, own);
  }
}

void find_culprit(Comparison& comparison) {
  const std::vector<Row>& rows = comparison.rows;
  for (std::size_t i = 0; i < rows.size() && !comparison.culprit; ++i) {
    if (rows[i].judgement.verdict != Verdict::mismatch) continue;
    if (!comparison.first_mismatch) comparison.first_mismatch = i;
    const auto has_input = [own = comparison.operator_of(i)](Verdict verdict) {
      return std::ranges::any_of(
          own, [&](const Row& row) { return row.is(Role::input) && row.judgement.verdict == verdict; });
    };
    const bool inputs_agree = has_input(Verdict::match) && !has_input(Verdict::mismatch) && !has_input(Verdict::error);
    if (rows[i].is(Role::output) && (inputs_agree || comparison.first_mismatch == i)) comparison.culprit = i;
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
  comparison.notes = std::move(pairing.notes);
  std::vector<Row>& rows = comparison.rows;
  std::vector<std::size_t> starts{0};
  rows.reserve(pairing.operators.size());
  for (PairedOperator& paired : pairing.operators) {
    for (Pair& pair : paired.pairs) {
      if (is_wanted(paired, pair, options))
        rows.push_back({starts.size() - 1, paired.occurrence, paired.node, std::move(pair)});
    }
    if (rows.size() > starts.back()) starts.push_back(rows.size());
  }
  const auto judge_one = [&](std::size_t i) {
    judge_operator(std::span(rows).subspan(starts[i], starts[i + 1] - starts[i]), options.criteria);
  };
  parallel_for(starts.size() - 1, judge_one, {options.progress, "comparing"});
  find_culprit(comparison);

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
