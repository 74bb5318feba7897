// A plan as PyPTO's scheduler would dump it: a .tdump file for each operand.
#pragma once

#include "tools/simulator/plan/run_plan.hpp"

namespace datadump::plan {

// Runs the tasks one at a time, in the order listed, until one fails. Inputs are written before their task and outputs
// after it, into <dump_path>/dump_tensor_<pid>/device_0. A task is known there as <step>-0-<its index>.
Result<RunSummary> record_plan(Plan& plan, const std::string& dump_path, softdev::Runtime& runtime);

}  // namespace datadump::plan
