// On a chip that saturates, float16's lowest value is both a mask and an overflow. The other values tell which.
#pragma once

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

// Whether a float16 tensor that reaches its lowest value has others on the way there, as an overflow has and a mask has
// not. It reads the elements; false if there are none.
bool approaches_float16_limit(const store::Tensor& tensor, const Statistics& statistics);

// Whether the mean allows that each element is 0 or the minimum.
bool may_have_two_values(const store::Tensor& tensor, const Statistics& statistics);

}  // namespace datadump::analysis
