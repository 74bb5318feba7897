// A second look at an operator whose error jumps. A sound one can do that too, where its result is very sensitive to
// its input. This reads the tensors again, and asks whether the inputs' errors account for the output's.
#pragma once

#include <span>

#include "runtime/analysis/blame/row.hpp"

namespace datadump::analysis {

// For a float output, such as the cosine of a large angle, a difference that cancels, or a quotient whose guard
// underflowed. `allowed` is the relative error that needs no explanation. All rows have a deviation.
bool amplifies_rounding(const Row& output, std::span<const Row* const> inputs, double allowed);

}  // namespace datadump::analysis
