// Whether an input holds what an output does.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

// Equal for tensors of equal content. It covers the type, the length and both ends of the bytes, so it costs the same
// for any size; for a tensor without bytes, the statistics. Nothing if the tensor is empty or cannot be read.
std::optional<std::uint64_t> fingerprint_of(const store::Tensor& tensor);

// Whether the input is all of the output, and not a view of a part.
bool is_whole(const store::Tensor& input, const store::Tensor& output);

// Whether the output has each of the input's values, as it does if the input is a slice of it, or repeats it. False if
// either has no elements.
bool has_values_of(const store::Tensor& input, const store::Tensor& output);

// Whether statistics prove that the input is not a view of the output. Order plays no part, so a view that is
// transposed or strided passes. Tensors that are not laid out alike prove nothing, since padding may count in one.
bool contradicts(const store::Tensor& input, const Statistics& of_input, const store::Tensor& output,
                 const Statistics& of_output);

}  // namespace datadump::analysis
