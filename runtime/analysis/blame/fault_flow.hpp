// Follows NaN, Inf and float16's limit through a run: forwards to see where they come from, then backwards to see
// whether they hurt anything.
#pragma once

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/analysis/blame/scan.hpp"
#include "runtime/analysis/measure/run_statistics.hpp"
#include "runtime/analysis/rules/rules.hpp"

namespace datadump::analysis {

// Each list is in the order of the Dataflow.
struct Findings {
  // An operator with NaN or Inf, or one that read memory which was overwritten with finite values.
  std::vector<Fault> faults;
  std::vector<Saturation> saturations;
};

// Each layer masks the same number of elements with the same type of operator: its type, the count, and that of -Inf.
using MaskSignature = std::tuple<std::string, std::uint64_t, std::uint64_t>;

// What some steps tell about the masks of others.
struct MaskSignatures {
  std::set<MaskSignature> known;
  std::set<MaskSignature> doubted;  // of outputs that were not taken for masks, and would have been if it were known
};

// With `strict`, nothing is harmless.
Findings trace_faults(const Dataflow& dataflow, const RunStatistics& statistics, const Rules& rules, bool strict,
                      MaskSignatures& masks);

}  // namespace datadump::analysis
