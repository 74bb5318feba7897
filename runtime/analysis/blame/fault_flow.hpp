// Follows NaN, Inf and float16's limit through a run: forwards to see where they come from, then backwards to see
// whether they hurt anything.
#pragma once

#include <vector>

#include "runtime/analysis/blame/run_statistics.hpp"
#include "runtime/analysis/blame/scan.hpp"

namespace datadump::analysis {

// Each list is in the order of the Dataflow.
struct Findings {
  // An operator with NaN or Inf, or one that read memory which was overwritten with finite values.
  std::vector<Fault> faults;
  std::vector<Saturation> saturations;
};

// With `strict`, nothing is harmless.
Findings trace_faults(const Dataflow& dataflow, const RunStatistics& statistics, bool strict);

}  // namespace datadump::analysis
