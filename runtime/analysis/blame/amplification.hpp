// A second look at an operator whose error jumps. A sound one can do that too, where its result is very sensitive to
// its input. These read the tensors again, and ask whether the inputs' errors account for the output's.
#pragma once

#include <span>

#include "runtime/analysis/blame/row.hpp"

namespace datadump::analysis {

// For a float output, such as the cosine of a large angle, a difference that cancels, or a quotient whose guard
// underflowed. `allowed` is the relative error that needs no explanation. All rows have a deviation.
bool amplifies_rounding(const Row& output, std::span<const Row* const> inputs, double allowed);

// For an output of indices, as of an argmax or a top-k: whether each side points at a value along the last axis of an
// input, and the two values are equal but for that input's error.
bool points_at_ties(const Row& output, std::span<const Row* const> inputs);

}  // namespace datadump::analysis
