#pragma once

#include <vector>

#include "runtime/analysis/measure/judgement.hpp"

namespace datadump::analysis {

// Equal bins from `low` to `high`.
struct Histogram {
  double low = 0;
  double high = 0;
  std::vector<std::uint64_t> counts;
};

struct Histograms {
  Histogram actual, golden;
  Histogram errors;  // of the decimal logarithm of each error that is not 0; the first bin takes all below it

  void merge(const Histograms& other);
};

// Of the finite pairs. `metrics` are those of this pair.
Result<Histograms> histograms_of(const Pair& pair, const Metrics& metrics);

}  // namespace datadump::analysis
