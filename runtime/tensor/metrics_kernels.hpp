// The SIMD loops under metrics.hpp, dispatched at run time to the best that the CPU has.
#pragma once

#include <cstddef>
#include <span>

#include "runtime/support/bytes.hpp"
#include "schema/tensor_types.hpp"

namespace datadump::simd {

// Every kernel takes a multiple of this many numbers.
inline constexpr std::size_t kLaneGroup = 8;

// A golden value must be larger than this to have a relative error.
inline constexpr double kRelativeFloor = 0x1p-52;

// For float16, bfloat16 and float32. `codes` may have any alignment.
void widen_floats(DataType type, const std::byte* codes, std::span<double> values);

template <class Real>
struct Moments {
  Real sum, squares, min, max;
};

template <class Real>
struct PairSums {
  Moments<Real> actual, golden;
  Real products;
  Real errors, squared_errors, max_error;  // of |actual - golden|
  Real relative_errors, max_relative_error;
  Real golden_magnitudes = 0;  // of |golden|
  Real error_products = 0;     // of (actual - golden) x golden
  Real max_excess = 0;         // of |actual - golden| - slope x |golden|, if that is positive
};

// If any number is not finite, neither is one of the two sums of squares. There is at least one pair.
PairSums<double> sum_pairs(std::span<const double> actual, std::span<const double> golden, double slope = 0);

// Takes a tensor's range to 0..1, by halves so that no difference overflows.
struct UnitScale {
  double half_min, half_range;
  double mean;  // on that scale
};

struct ScaledSums {
  double actual_weights, golden_weights;  // of the scaled values, raised to at least 2^-23
  double divergence;                      // of a ln(a / g), for those weights
  double actual_squares, golden_squares;  // about the means
};

// Sums the first `count` pairs. Those behind them, up to a whole group, must be finite.
ScaledSums sum_scaled(const double* actual, const double* golden, std::size_t count, const UnitScale& actual_scale,
                      const UnitScale& golden_scale);

}  // namespace datadump::simd
