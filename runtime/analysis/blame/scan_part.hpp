// A scan in two stages, so that a long run can be scanned a few steps at a time.
#pragma once

#include <string>

#include "runtime/analysis/blame/fault_flow.hpp"
#include "runtime/analysis/blame/order.hpp"
#include "runtime/analysis/blame/scan.hpp"

namespace datadump::analysis {

// What is known of some steps, before anything is said of the whole run.
struct ScanPart {
  ScanResult result;
  std::size_t dumps = 0;
  std::size_t shown_dumps = 0;
  std::size_t harmless_faults = 0;
  std::size_t harmless_saturations = 0;
  std::string blank_statistics = {};  // about the first float tensor of which they tell nothing
};

ScanPart scan_part(const store::Run& run, const store::Filter& filter, const Progress& progress,
                   const ScanOptions& options, MaskSignatures& masks);

// Of `run`, it needs only the path and the order note.
Result<ScanResult> conclude(ScanPart whole, const store::Run& run);

// Of `faults`, which are in run order. Null if none matters.
template <class Faults, class Matters>
auto earliest(Faults& faults, Matters matters) {
  std::vector<decltype(&faults[0])> listed;
  std::vector<Candidate> candidates;
  for (auto& fault : faults) {
    if (matters(fault)) candidates.push_back(Candidate::of(*listed.emplace_back(&fault)->dump, fault.cause));
  }
  return listed.empty() ? nullptr : listed[first_of(candidates)[0]];
}

}  // namespace datadump::analysis
