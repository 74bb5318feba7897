// An error in units of the noise that was measured for each element.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "runtime/analysis/rules/limits.hpp"

namespace datadump::analysis {

struct Misfit {
  double sum = 0, peak = 0;
  std::uint64_t count = 0;

  void merge(const Misfit& other) { sum += other.sum, peak = std::max(peak, other.peak), count += other.count; }
  // A sound operator scores up to 1. The mean of few elements scatters more.
  [[nodiscard]] double score() const {
    const auto elements = static_cast<double>(std::max<std::uint64_t>(count, 1));
    return std::max(sum / (elements + kChanceMisfit * std::sqrt(elements)) / kMeanMisfit, peak / kPeakMisfit);
  }
};

}  // namespace datadump::analysis
