#pragma once

#include <string>
#include <vector>

namespace datadump::bench {

// Runs a program to its end, with its output thrown away, and returns its peak resident memory in MiB.
// Throws unless it exits with `status`.
double run_process(const std::vector<std::string>& command, int status = 0);

}  // namespace datadump::bench
