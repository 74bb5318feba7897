#include "runtime/analysis/measure/facts.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/analysis/dataflow/contents.hpp"
#include "runtime/analysis/measure/pair_reader.hpp"
#include "runtime/analysis/rules/limits.hpp"

namespace datadump::analysis {
namespace {

std::optional<Metrics> metrics_alone(const store::Dump& dump, const store::Tensor& tensor) {
  const auto reader = PairReader::open({{&dump, &tensor}, {&dump, &tensor}});
  const auto sums = reader ? reader->pass(MetricsAccumulator()) : reader.error();
  return sums ? std::optional(sums->result()) : std::nullopt;
}

// One NaN or Inf takes over a tensor's mean, and hides any change from `contradicts`. This looks at the other values,
// and like that ignores their order, so that a transposed view passes.
bool finite_values_differ(const Edge& edge, const Statistics& written) {
  if (std::isfinite(written.mean.value_or(0)) || written.nans == written.count ||
      !is_whole(*edge.input, *edge.source.tensor))
    return false;
  const auto ours = metrics_alone(*edge.source.dump, *edge.input);
  const auto theirs = ours ? metrics_alone(*edge.source.dump, *edge.source.tensor) : std::nullopt;
  return theirs && ours->count == theirs->count &&
         std::abs(ours->golden_mean_magnitude - theirs->golden_mean_magnitude) >
             kPrintedPrecision * theirs->golden_mean_magnitude;
}

}  // namespace

DataType coarser_type(const Row& row) {
  return std::max(row.pair.actual.tensor->data_type, row.pair.golden.tensor->data_type,
                  [](DataType a, DataType b) { return rounding_unit(a) < rounding_unit(b); });
}

bool is_lowered(const Row& row) {
  return row.is(store::Role::output) &&
         std::ranges::any_of(std::array{row.pair.actual, row.pair.golden}, [](const Operand& side) {
           return side.tensor != nullptr && rounding_type(*side.dump, *side.tensor) != side.tensor->data_type;
         });
}

Content content_of(const Row& row, bool from_reals, std::span<const Row* const> inputs) {
  const DataType type = row.judgement.deviation ? coarser_type(row) : row.pair.actual.tensor->data_type;
  if (rounding_unit(type) > 0) return Content::real;
  const auto is_rounded = [](const Row* input) {
    return is_narrow_integer(coarser_type(*input)) && !input->judgement.deviation->is_zero();
  };
  bool is_quantised = row.judgement.reason == kQuantisedAgainstFloat;
  if (row.is(store::Role::input)) {
    is_quantised |= from_reals || is_narrow_integer(type);
  } else if (!row.judgement.deviation) {
    is_quantised |= is_made_by_quantiser(type, row.op_type());
  } else if (is_narrow_integer(type)) {
    is_quantised = from_reals && row.judgement.deviation->golden_max_abs >= kFewestLevels;
  } else {  // the sums of a quantised product
    is_quantised = type == DataType::int32 && !inputs.empty() && std::ranges::all_of(inputs, is_rounded);
  }
  return is_quantised ? Content::quantised : Content::index;
}

bool differs_from_source(const Edge& edge, const Statistics& read, const Statistics& written, bool looks_behind) {
  return edge.has_other_bytes() || contradicts(*edge.input, read, *edge.source.tensor, written) ||
         (looks_behind && finite_values_differ(edge, written));
}

bool differs_from_source(const Edge& edge) {
  if (!edge.input->problem.empty() || !edge.source.tensor->problem.empty()) return false;
  const auto read = store::statistics_of(*edge.input).value_or(std::nullopt);
  const auto written = store::statistics_of(*edge.source.tensor).value_or(std::nullopt);
  return read && written && differs_from_source(edge, *read, *written, /*looks_behind=*/true);
}

bool has_non_finite(const Statistics& statistics) {
  return statistics.nans + statistics.negative_infinities + statistics.positive_infinities > 0 ||
         !std::isfinite(real_of(statistics.min)) || !std::isfinite(real_of(statistics.max)) ||
         !std::isfinite(statistics.mean.value_or(0));
}

bool has_nan(const Statistics& statistics) {
  const bool has_counted_inf = statistics.negative_infinities + statistics.positive_infinities > 0;
  return statistics.nans > 0 || (!has_counted_inf && std::isnan(statistics.mean.value_or(0) + real_of(statistics.max)));
}

bool is_at_float16_limit(DataType type, const Statistics& statistics) {
  return type == DataType::float16 && magnitude_of(statistics) >= precision_of(type).largest;
}

double magnitude_of(const Statistics& statistics) {
  return std::fmax(0.0, std::fmax(real_of(statistics.max), -real_of(statistics.min)));
}

}  // namespace datadump::analysis
