#pragma once

#include <cstdint>
#include <string>

#include "tools/simulator/device/runtime.hpp"
#include "tools/simulator/plan/plan.hpp"

namespace datadump::plan {

struct RunSummary {
  std::string directory;    // holds a directory for each step
  std::uint64_t files = 0;  // those in packs included
};

// Loads the plan's dump info, runs its steps, and unloads it. Tasks on different streams overlap unless
// they share a tensor that one of them writes, so the result is that of running them in the order listed.
// Stops at the first task that fails, and names it.
Result<RunSummary> run_plan(Plan& plan, const std::string& dump_path, softdev::Runtime& runtime);

}  // namespace datadump::plan
