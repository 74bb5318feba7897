// What each command of `datadump` is given. Each prints its result and returns the exit status.
#pragma once

#include <string>

namespace datadump::cli {

inline constexpr int kExitFine = 0;
inline constexpr int kExitNotDone = 2;

struct RunOptions {
  std::string plan;
  std::string output;
  std::string plugin;  // empty for the one that came with this program
  bool json = false;
};

int run(const RunOptions& options);

}  // namespace datadump::cli
