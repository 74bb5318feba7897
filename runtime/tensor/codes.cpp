#include "runtime/tensor/codes.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace datadump {
namespace {

template <class From, class To, class Convert>
Bytes convert_each(Bytes codes, Buffer& scratch, Convert convert) {
  const std::size_t count = codes.size() / sizeof(From);
  scratch.resize(count * sizeof(To));
  std::byte* const out = scratch.data();
  for (std::size_t i = 0; i < count; ++i) {
    From code{};
    std::memcpy(&code, &codes[i * sizeof(From)], sizeof(From));
    const To value = convert(code);
    std::memcpy(out + i * sizeof(To), &value, sizeof(To));
  }
  return scratch;
}

// The value of each code of a float of up to eight bits.
const std::array<float, 256>& float_table(const DataTypeRow& type) {
  static const auto kTables = [] {
    std::array<std::array<float, 256>, kDataTypeRows.size()> tables{};
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const DataTypeRow& row = kDataTypeRows[i];
      if (!row.encoding || is_integer(*row.encoding) || row.bits > 8) continue;
      for (unsigned code = 0; code < 1U << *row.bits; ++code)
        tables[i][code] = static_cast<float>(float_value(row, code));
    }
    return tables;
  }();
  return kTables[static_cast<std::size_t>(&type - kDataTypeRows.data())];
}

}  // namespace

std::optional<Parts> parts_of(DataType type) {
  const DataTypeRow* row = describe(type);
  if (row == nullptr || (!row->encoding && !row->made_of)) return std::nullopt;
  if (row->encoding) return Parts{row, 1};
  const DataTypeRow* part = std::ranges::find(kDataTypeRows, row->made_of, &DataTypeRow::numpy);
  return Parts{part, static_cast<std::size_t>(*row->bits / *part->bits)};
}

std::size_t code_width(DataType type) { return (*describe(type)->bits + 7U) / 8; }

std::optional<DataType> numpy_type(DataType type) {
  const auto parts = parts_of(type);
  if (!parts) return std::nullopt;
  if (describe(type)->numpy) return type;
  if (parts->count == 2) return DataType::complex64;
  if (parts->type->numpy) return parts->type->value;
  if (parts->type->encoding == Encoding::signed_integer) return DataType::int8;
  return parts->type->encoding == Encoding::unsigned_integer ? DataType::uint8 : DataType::float32;
}

Bytes as_numpy_type(DataType type, Bytes codes, Buffer& scratch) {
  const DataTypeRow& part = *parts_of(type)->type;
  if (type == DataType::bfloat16) {  // the top half of a float32
    return convert_each<std::uint16_t, std::uint32_t>(codes, scratch, [](std::uint32_t code) { return code << 16; });
  }
  if (type == DataType::complex32) {
    const auto widen = [&](std::uint16_t code) { return static_cast<float>(float_value(part, code)); };
    return convert_each<std::uint16_t, float>(codes, scratch, widen);
  }
  if (part.numpy || part.encoding == Encoding::unsigned_integer) return codes;
  if (part.encoding == Encoding::signed_integer) {
    const auto extend = [&](std::uint8_t code) { return static_cast<std::int8_t>(integer_value(part, code)); };
    return convert_each<std::uint8_t, std::int8_t>(codes, scratch, extend);
  }
  return convert_each<std::uint8_t, float>(codes, scratch,
                                           [&table = float_table(part)](auto code) { return table[code]; });
}

void unpack_codes(DataType type, Bytes packed, std::size_t skip, std::span<std::byte> codes) {
  const unsigned bits = *describe(type)->bits;
  const auto mask = static_cast<std::byte>((1U << bits) - 1);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const std::size_t bit = (skip + i) * bits;
    codes[i] = (packed[bit / 8] >> shift_in_byte(bits, bit % 8)) & mask;
  }
}

void swap_byte_order(DataType type, std::span<std::byte> codes) {
  const std::size_t width = code_width(parts_of(type)->type->value);
  for (std::size_t at = 0; at < codes.size(); at += width) std::ranges::reverse(codes.subspan(at, width));
}

Number number_at(const Parts& parts, Bytes codes, std::size_t index) {
  const DataTypeRow& type = *parts.type;
  const std::size_t width = code_width(type.value);
  std::uint64_t code = 0;
  std::memcpy(&code, &codes[index * width], width);
  if (type.encoding == Encoding::unsigned_integer) return code;
  if (type.encoding == Encoding::signed_integer) return static_cast<std::int64_t>(integer_value(type, code));
  return float_value(type, code);
}

}  // namespace datadump
