#pragma once

#include <string>
#include <vector>

namespace datadump::cli {

// For `onnx` and `check`, which is the first argument.
// Becomes the Python program that does the work and knows the flags. Returns, with a status, only if it cannot.
int run_onnx_command(std::vector<std::string> arguments);

}  // namespace datadump::cli
