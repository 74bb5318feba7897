// A scan in two stages, so that a long run can be scanned a few steps at a time.
#pragma once

#include <set>
#include <string>

#include "runtime/analysis/blame/fault_flow.hpp"
#include "runtime/analysis/blame/scan.hpp"
#include "runtime/analysis/dataflow/collectives.hpp"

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

// Each device has its first, and what a collective brings to one was made on another. `faults` are in run order.
template <class Faults, class Matters>
auto earliest(Faults& faults, Matters matters) {
  decltype(&faults[0]) first = nullptr;
  std::set<std::pair<std::string_view, std::optional<std::uint64_t>>> devices;
  for (auto& fault : faults) {
    if (!matters(fault) || !devices.emplace(fault.dump->place->prefix, fault.dump->place->device).second) continue;
    if (first == nullptr || precedes_across_devices(*fault.dump, *first->dump)) first = &fault;
  }
  return first;
}

}  // namespace datadump::analysis
