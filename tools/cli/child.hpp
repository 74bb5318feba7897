// Running another program as if this one were not there.
#pragma once

#include <string>
#include <vector>

#include "runtime/support/outcome.hpp"

namespace datadump::cli {

// Returns its status as waitpid() gives it. A signal for this process reaches it once, and so does one for the group.
// It is killed if this process is. Afterwards those signals stay blocked.
Result<int> run_child(std::vector<std::string> command);

// Returns the status to exit with, unless it ends this process by the same signal.
int end_as(int status);

}  // namespace datadump::cli
