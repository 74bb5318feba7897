#include "runtime/tensor/hifloat_tables.hpp"

#include <bit>

#include "runtime/tensor/elements.hpp"

namespace datadump::simd {
namespace {

HifloatTables make_hifloat_tables() {
  HifloatTables tables{};
  for (std::size_t code = 0; code < tables.bfloats.size(); ++code) {
    const auto value = static_cast<float>(float_value(*describe(DataType::hifloat8), code));
    tables.bfloats[code] = static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16);
  }
  // Codes 1 to 6 of a group are never special.
  for (std::size_t group = 0; group < tables.flips.size(); ++group) {
    const auto bfloat = [&](std::size_t n) { return int{tables.bfloats[8 * group + n]}; };
    const int flip = (bfloat(3) < bfloat(1) ? 2 : 0) | (bfloat(5) < bfloat(1) ? 4 : 0);
    const int stride = bfloat(3) - bfloat(2);
    const int start = bfloat(1) - (1 ^ flip) * stride;
    tables.start_low[group] = static_cast<std::uint8_t>(start);
    tables.start_high[group] = static_cast<std::uint8_t>(start >> 8);
    tables.flips[group] = static_cast<std::uint8_t>(flip);
    tables.strides[group] = static_cast<std::uint8_t>(stride);
  }
  return tables;
}

}  // namespace

const HifloatTables& hifloat_tables() {
  static const HifloatTables tables = make_hifloat_tables();
  return tables;
}

}  // namespace datadump::simd
