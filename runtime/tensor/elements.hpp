// What single elements are worth, and how many bytes a shape of them takes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "schema/tensor_types.hpp"

namespace datadump {

using Shape = std::vector<std::int64_t>;

inline constexpr std::size_t kMaxRank = 32;              // as in NumPy
inline constexpr std::uint64_t kHifloatInfinity = 0x6F;  // the code, without its sign

// Nothing if a dimension is negative or the product overflows.
std::optional<std::uint64_t> element_count(std::span<const std::int64_t> shape);

// Rounded up to whole bytes. Nothing also for a type whose elements have no fixed width.
std::optional<std::uint64_t> byte_size(DataType type, std::span<const std::int64_t> shape);

constexpr bool is_integer(Encoding encoding) {
  return encoding == Encoding::signed_integer || encoding == Encoding::unsigned_integer;
}

// Where an element of `bits` bits sits in its byte, if `before` bits of that byte belong to earlier elements.
// Nibbles start at the low end, single bits at the high end.
constexpr std::size_t shift_in_byte(unsigned bits, std::size_t before) { return bits == 1 ? 7 - before : before; }

// The exact value of the element whose bits are `code`. `type` must have an encoding of the right kind.
ddgen::Exact integer_value(const DataTypeRow& type, std::uint64_t code);
double float_value(const DataTypeRow& type, std::uint64_t code);

}  // namespace datadump
