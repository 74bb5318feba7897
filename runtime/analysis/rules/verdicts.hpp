// Rules for the verdict on one pair: its tolerance, and what counts as equal.
#pragma once

#include <cmath>

#include "runtime/analysis/rules/cases.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis::rules {

inline PairEffect integers_against_fractions(const PairCase& c) {
  const auto is_fraction = [](const WorstElement& each) {
    const double* golden = std::get_if<double>(&each.golden);
    return golden != nullptr && std::isfinite(*golden) && *golden != std::trunc(*golden);
  };
  if (std::ranges::none_of(c.row.judgement.worst, is_fraction) ||
      !is_narrow_integer(store::element_type(*c.row.pair.actual.tensor)))
    return {};
  return CannotJudge{kQuantisedAgainstFloat};
}

inline PairEffect quantised_tensor(const PairCase& c) {
  const bool is_alone = c.row.judgement.verdict == Verdict::unpaired && content_of(c.row) == Content::quantised;
  const bool has_ties =
      c.row.is_mismatch() && is_narrow_integer(coarser_type(c.row)) && c.row.judgement.deviation->absolute_max == 1;
  if (!is_alone && !has_ties) return {};
  return Coarsen{kQuantised};
}

inline PairEffect coarser_source(const PairCase& c) {
  if (const Stretch* stretch = c.row.pair.stretch) {
    const Precision inside = coarser(precision_of(stretch->coarsest), stretch->is_quantised ? kQuantised : Precision());
    return Coarsen{coarser(inside, c.source.value_or(Precision()))};
  }
  if (!c.source) return {};
  return Coarsen{*c.source};
}

inline PairEffect lowered_tolerance(const PairCase& c) {
  if (!is_lowered(c.row)) return {};
  return Coarsen{precision_of(DataType::float16)};
}

// The extremes of a float32 are values of a 16-bit type by chance once in millions of times.
inline PairEffect unrecorded_cast(const PairCase& c) {
  const store::Tensor& tensor = *c.row.pair.actual.tensor;
  if (c.source || !c.half || tensor.data_type != DataType::float32 || !(c.row.error() > 0)) return {};
  const auto is_held = [&](const std::optional<Number>& number) {
    int exponent = 0;
    return number && std::fmod(std::frexp(real_of(number), &exponent), rounding_unit(*c.half)) == 0;
  };
  const auto statistics = store::statistics_of(tensor).value_or(std::nullopt);
  if (!statistics || !is_held(statistics->min) || !is_held(statistics->max)) return {};
  return Coarsen{precision_of(*c.half)};
}

inline PairEffect clamped_bound(const PairCase& c) {
  const auto is_clamped = [](const WorstElement& each) {
    constexpr std::int64_t kNoCount = std::int64_t{1} << 62;
    const auto* actual = std::get_if<std::int64_t>(&each.actual);
    const auto* golden = std::get_if<std::int64_t>(&each.golden);
    if (actual == nullptr || golden == nullptr) return false;
    return (*golden >= kNoCount && *actual == INT32_MAX) || (*golden <= -kNoCount && *actual <= -INT32_MAX);
  };
  const Judgement& judgement = c.row.judgement;
  if (judgement.outliers == 0 || judgement.outliers != judgement.worst.size() ||
      !std::ranges::all_of(judgement.worst, is_clamped))
    return {};
  return Equate{{.count = judgement.deviation->count}, "each side holds the largest integer of its type"};
}

inline PairEffect underflowed_scalar(const PairCase& c) {
  Deviation error = *c.row.judgement.deviation;
  if (error.count != 1 || error.is_zero() || c.row.is_mismatch() || error.absolute_max > precision_of(c.row.pair).floor)
    return {};
  error.rms = error.mean = error.peak = error.gain = 0;
  return Equate{error, {}};
}

// The gradients of one module are sums of the same terms, so the largest gives the size of their rounding.
inline PairEffect vanishing_gradient(const PairCase& c) {
  Deviation error = *c.row.judgement.deviation;
  if (c.largest_gradient == nullptr || c.has_own_tolerance || error.has_nan_or_other_shape() || error.is_zero())
    return {};
  const Deviation& largest = *c.largest_gradient;
  const double share = error.absolute_rms / largest.golden_rms;
  const bool is_noise =
      error.golden_rms < precision_of(c.row.pair.golden.tensor->data_type).relative * largest.golden_rms;
  if (!is_noise || share > std::max(precision_of(c.row.pair).relative, largest.rms)) return {};
  error.rms = error.mean = error.peak = share;
  error.gain = 0;
  return Equate{error, "it is zero but for rounding"};
}

inline PairEffect stray_elements(const PairCase& c) {
  const Deviation& error = *c.row.judgement.deviation;
  if (!c.row.is_mismatch() || error.has_nan_or_other_shape() || error.is_from_statistics || error.has_other_masks)
    return {};
  if (2 * error.rms >= std::max(precision_of(c.row.pair).relative, c.row.judgement.tolerance.relative)) return {};
  return Tolerate{};
}

}  // namespace datadump::analysis::rules
