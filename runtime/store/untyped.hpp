// Tensors whose files do not say what they hold: a bare .bin, and a .npy of NumPy's void type.
#pragma once

#include <optional>
#include <string_view>

#include "runtime/store/dump.hpp"

namespace datadump::store {

// Until it is given a type, it has a problem that names the flag.
void mark_untyped(Tensor& tensor, std::string_view why);

// `shape` counts only if it has none; without either it is a vector. Fails, without a change, if the bytes do not fit.
Outcome give_type(Tensor& tensor, DataType type, const std::optional<Shape>& shape);

// By our name, PyTorch's or NumPy's, or one such as half, fp16 and bf16, in any case.
Result<DataType> parse_data_type(std::string_view text);

}  // namespace datadump::store
