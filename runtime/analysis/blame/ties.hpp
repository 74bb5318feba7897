// Indices, as of an argmax, a top-k, a sort or a pooling, may differ where the values that they choose between are
// equal.
#pragma once

#include <span>

#include "runtime/analysis/blame/row.hpp"

namespace datadump::analysis {

// Whether both sides' worst `indices` point into one of the inputs, at values that are equal but for that input's
// error. `chosen`, if not null, holds the values that the operator gave beside its indices. All rows have a deviation.
bool points_at_ties(const Row& indices, const Row* chosen, std::span<const Row* const> inputs);

}  // namespace datadump::analysis
