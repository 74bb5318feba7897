// A tensor cannot be more exact than what it was made from. So a float32 that was computed from a float16, or from
// quantised integers, is not blamed for their rounding.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "runtime/analysis/blame/row.hpp"

namespace datadump::analysis {

// Whether it holds quantised integers, which have no partner among floats.
bool is_quantised(const Row& row);

// The float tensors that have a coarser precision than their types say, by row. `rows` have been judged by their types.
// Rounding passes from inputs to outputs, and from an output to the inputs that read it. It ends at a tensor that is
// identical to its golden one.
std::vector<std::pair<std::size_t, Precision>> inherited_precisions(std::span<const Row> rows,
                                                                    const Dataflow& dataflow);

}  // namespace datadump::analysis
