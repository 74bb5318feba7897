#pragma once

#include "runtime/analysis/pairing/pairing.hpp"

namespace datadump::analysis {

// Whether two tensors hold the same quantity, give or take the rounding of a whole network. It reads only a sample.
bool are_alike(const Operand& actual, const Operand& golden);

// The standard deviation of a sample of its elements. Nothing if there are none to read.
std::optional<double> spread_of(const store::Tensor& tensor);

}  // namespace datadump::analysis
