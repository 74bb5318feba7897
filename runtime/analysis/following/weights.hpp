// Whether a run has the weight that the reference has.
#pragma once

#include "runtime/analysis/following/value.hpp"

namespace datadump::analysis::following {

// `ours` are the weights of the run's operators for the same work. They may be fused, sharded, transposed or rounded.
// False if none of them is of its kind: a matrix, or a vector.
bool is_another_weight(const Lanes& weight, std::span<const store::Tensor* const> ours);

}  // namespace datadump::analysis::following
