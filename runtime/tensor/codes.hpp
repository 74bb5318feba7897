// Runs of elements. An element's "code" is its bits, little-endian, in a whole byte if it is narrower than one.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "runtime/support/bytes.hpp"
#include "runtime/tensor/elements.hpp"
#include "runtime/tensor/statistics.hpp"

namespace datadump {

// The numbers that make up an element: two for a complex type, else one.
struct Parts {
  const DataTypeRow* type;  // has an encoding
  std::size_t count;
};

// Nothing for a type whose values or packing are not established. The rest of this file is not for those.
std::optional<Parts> parts_of(DataType type);

// In bytes.
std::size_t code_width(DataType type);

// The type itself if NumPy has it. Else the one that holds its values exactly: float32 for narrow floats,
// complex64 for complex32, a byte for narrow integers.
std::optional<DataType> numpy_type(DataType type);

// The same elements as numpy_type(type): `codes` itself if that changes no byte, else a view of `scratch`.
Bytes as_numpy_type(DataType type, Bytes codes, Buffer& scratch);

// For types narrower than a byte. Fills `codes`, leaving out the first `skip` elements of `packed`.
void unpack_codes(DataType type, Bytes packed, std::size_t skip, std::span<std::byte> codes);

void swap_byte_order(DataType type, std::span<std::byte> codes);

// Part number `index` of a run of elements.
Number number_at(const Parts& parts, Bytes codes, std::size_t index);

}  // namespace datadump
