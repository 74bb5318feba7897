// Devices that each have a tensor of the golden one's shape hold either copies of it, or partial sums.
#pragma once

#include <span>

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

// If they are copies, the one that is furthest from `whole`, which then answers for all. Otherwise null.
const store::Tensor* worst_copy(std::span<const store::Tensor* const> pieces, const store::Tensor& whole);

}  // namespace datadump::analysis
