// From hifloat8 to bfloat16, which holds each of its values, in tables that a SIMD register can look up.
#pragma once

#include <array>
#include <cstdint>

namespace datadump::simd {

// The magnitudes fall into 16 groups of 8 codes. But for zero and Inf, the bfloat16 of the nth code in a group is
// start + (n ^ flip) * stride. The flip turns round the exponents below 0, which fall as their code rises.
struct HifloatTables {
  using ByGroup = std::array<std::uint8_t, 16>;

  alignas(16) ByGroup start_low, start_high, flips, strides;
  std::array<std::uint16_t, 256> bfloats;  // by code
};

const HifloatTables& hifloat_tables();

}  // namespace datadump::simd
