// How protobuf messages number the type and the format of a tensor.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "schema/tensor_types.hpp"

namespace datadump {

// `undefined` for a code that no type has.
inline DataType from_dump_code(std::int32_t code) {
  const auto* row = std::ranges::find(kDataTypeRows, code, &DataTypeRow::dump_code);
  return row != kDataTypeRows.end() ? row->value : DataType::undefined;
}

inline PackedFormat unpack_format(std::int32_t bits) {
  return *PackedFormat::load(std::as_bytes(std::span<const std::int32_t, 1>(&bits, 1)));  // any bits are one
}

}  // namespace datadump
