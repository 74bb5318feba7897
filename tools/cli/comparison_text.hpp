#pragma once

#include <string>

#include "runtime/analysis/blame/compare.hpp"

namespace datadump::cli {

// The answer and its evidence, then the tensors that need a look, or all of them. `run` is the path as it was given.
void print_comparison(const analysis::Comparison& comparison, const std::string& run, bool all);
void print_json(const analysis::Comparison& comparison);

}  // namespace datadump::cli
