// A sound operator may be very sensitive to its inputs. These read the tensors again, and ask whether the inputs'
// errors account for the output's. All rows have a deviation.
#pragma once

#include <span>

#include "runtime/analysis/measure/row.hpp"

namespace datadump::analysis {

// For a float output, such as the cosine of a large angle, a quotient whose guard underflowed, or a ReLU's gradient.
// `allowed` is the relative error that needs no explanation.
bool follows_element_by_element(const Row& output, std::span<const Row* const> inputs, double allowed);

// Whether both sides' worst `indices` point into one of the inputs, at values that are equal but for that input's
// error. `chosen`, if not null, holds the values that the operator gave beside its indices.
bool points_at_ties(const Row& indices, const Row* chosen, std::span<const Row* const> inputs);

}  // namespace datadump::analysis
