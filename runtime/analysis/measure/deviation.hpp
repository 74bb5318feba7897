// The error of one tensor, in the terms that blame works with.
#pragma once

#include <cstdint>
#include <limits>

namespace datadump::analysis {

// Masks are left out of all of it, and NaN and Inf out of the real numbers.
struct Deviation {
  // Relative to the golden tensor. Metrics defines `peak` and `gain`.
  double rms = 0;
  double mean = 0;  // of the absolute error, over the mean magnitude
  double peak = 0;
  double gain = 0;

  double golden_rms = 0, golden_mean_abs = 0, golden_max_abs = 0;
  double absolute_rms = 0, absolute_mean = 0, absolute_max = 0;

  std::uint64_t count = 0;
  std::uint64_t misplaced = 0;   // NaN or Inf that only one side has
  bool has_nan = false;          // among those
  bool has_other_shape = false;  // nothing else is then known
  bool has_other_masks = false;  // each side masks with another value, such as -1e4 against -Inf
  bool is_from_statistics = false;

  // No real number measures such a difference.
  [[nodiscard]] bool has_nan_or_other_shape() const { return misplaced > 0 || has_other_shape; }
  [[nodiscard]] bool is_zero() const { return absolute_max == 0 && !has_nan_or_other_shape(); }
  // The one figure that reports show.
  [[nodiscard]] double error() const {
    return has_nan_or_other_shape() ? std::numeric_limits<double>::infinity() : rms;
  }
};

}  // namespace datadump::analysis
