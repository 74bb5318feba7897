// A plan as the graph of an executor: the subscriber, not the plugin, does the dumping.
#pragma once

#include <optional>
#include <string>

#include "runtime/executor/subscriber.hpp"
#include "tools/simulator/device/runtime.hpp"
#include "tools/simulator/plan/plan.hpp"

namespace datadump::plan {

struct Execution {
  std::uint64_t steps = 0;  // that were begun
  Outcome outcome;          // names the task that failed
  std::optional<std::string> exception_dump;
  executor::Report report;
};

// Runs the tasks one at a time, in the order listed, until one fails. A dump that fails stops nothing.
Execution execute_plan(Plan& plan, executor::Config config, softdev::Runtime& runtime);

}  // namespace datadump::plan
