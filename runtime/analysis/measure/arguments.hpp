// What the calls of two captures say beside their values.
#pragma once

#include "runtime/analysis/measure/row.hpp"

namespace datadump::analysis {

// Those that may change the result. Types, devices and the limits of types do not count. Nor do real numbers that are
// within `slack` of each other, relatively: they may have been computed from tensors.
std::vector<OtherArgument> other_arguments(const Pair& pair, double slack);

// Whether the two sides are different weights, or different parts of one.
bool have_other_names(const Pair& pair);

}  // namespace datadump::analysis
