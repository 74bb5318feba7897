#include "runtime/analysis/blame/vanishing_gradients.hpp"

#include <algorithm>

#include "runtime/store/call_key.hpp"

namespace datadump::analysis {
namespace {

bool holds_parameter_gradients(const store::Dump& dump) { return dump.has_counted_name() && dump.gradient_scope(); }

bool measure_against(const Deviation& largest, Row& gradient) {
  Judgement& judgement = gradient.judgement;
  if (!judgement.deviation || judgement.deviation->is_gross()) return false;
  Deviation& own = *judgement.deviation;
  const double rounding = precision_of(gradient.pair).relative;
  const double error = own.absolute_rms / largest.size;
  if (own.size > rounding * largest.size || error > std::max(rounding, largest.rms)) return false;

  own.rms = own.mean = own.peak = error;
  own.gain = 0;
  judgement.distance.reset();
  judgement.outliers = 0;
  judgement.worst.clear();
  judgement.reason = "it is zero but for rounding";
  return std::exchange(judgement.verdict, Verdict::match) == Verdict::mismatch;
}

}  // namespace

std::size_t allow_for_vanishing_gradients(std::span<Row> rows) {
  std::size_t excused = 0;
  while (!rows.empty()) {
    const auto end = std::ranges::upper_bound(rows, rows[0].operator_index, {}, &Row::operator_index);
    const std::span<Row> gradients(rows.begin(), end);
    rows = rows.subspan(gradients.size());
    if (!holds_parameter_gradients(*gradients[0].pair.subject().dump)) continue;

    const auto deviation = [](const Row& row) { return row.judgement.deviation.value_or(Deviation()); };
    const Deviation largest =
        deviation(*std::ranges::max_element(gradients, {}, [&](const Row& row) { return deviation(row).size; }));
    if (largest.size == 0) continue;
    for (Row& gradient : gradients) excused += measure_against(largest, gradient) ? 1 : 0;
  }
  return excused;
}

}  // namespace datadump::analysis
