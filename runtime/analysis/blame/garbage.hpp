// Rounding adds a little error everywhere, and a wrong index or an unwritten tail adds a lot in one place. Late in a
// bfloat16 run the two can have the same size, and only the place tells them apart.
#pragma once

#include "runtime/analysis/blame/jump.hpp"
#include "runtime/analysis/blame/row.hpp"

namespace datadump::analysis {

// Above 1 if one index of an axis, or the tail, of a float output has nothing in common with the golden values. Else 0.
// It reads the tensors again if the worst element gives reason to.
double garbage_score(const Row& output, const Inflow& inflow);

}  // namespace datadump::analysis
