// Whether a tensor has an Inf or a NaN, at the speed of reading it. Only bits are compared, so no trap can fire.
#pragma once

#include "runtime/support/bytes.hpp"
#include "schema/tensor_types.hpp"

namespace datadump {

[[nodiscard]] bool can_be_non_finite(DataType type);

// `bytes` may have any alignment. A last element that is not whole is left out.
[[nodiscard]] bool has_non_finite(DataType type, Bytes bytes);

}  // namespace datadump
