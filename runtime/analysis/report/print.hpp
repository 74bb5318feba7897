// Results at the terminal.
#pragma once

#include <optional>
#include <string>

#include "runtime/analysis/blame/compare.hpp"
#include "runtime/analysis/blame/scan.hpp"

namespace datadump::analysis {

struct PrintOptions {
  std::string run;  // the path as it was given, for the command to run next
  bool as_json = false;
  bool all = false;  // also the tensors and findings that need no look
  // Shows the rules that applied to the operators that match it, as in a Filter; or, if it is empty, to the one named.
  std::optional<std::string> explain = {};
};

// The answer and its evidence go to stdout, and notes and errors to stderr. Each returns the exit status.
int print(const Comparison& comparison, const PrintOptions& options);
int print(const ScanResult& result, const PrintOptions& options);

}  // namespace datadump::analysis
