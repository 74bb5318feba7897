#include "runtime/tensor/non_finite.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "runtime/tensor/codes.hpp"
#include "runtime/tensor/statistics_kernels.hpp"

namespace datadump {
namespace {

// No pattern matches a code of 0.
std::vector<simd::BitPattern> non_finite_patterns(const DataTypeRow& type) {
  const std::uint64_t sign = std::uint64_t{1} << (*type.bits - 1);
  const std::uint64_t magnitude = sign - 1;
  switch (*type.encoding) {
    case Encoding::ieee_float: {
      const std::uint64_t exponent = magnitude & ~(magnitude >> *type.exponent_bits);
      return {{exponent, exponent}};
    }
    case Encoding::nan_only_float: return {{magnitude, magnitude}};
    case Encoding::power_of_two: return {{sign | magnitude, sign | magnitude}};
    case Encoding::hifloat: return {{magnitude, kHifloatInfinity}, {sign | magnitude, sign}};
    default: return {};
  }
}

}  // namespace

bool can_be_non_finite(DataType type) {
  const auto parts = parts_of(type);
  return parts && !non_finite_patterns(*parts->type).empty();
}

bool has_non_finite(DataType type, Bytes bytes) {
  const auto parts = parts_of(type);
  const auto patterns = parts ? non_finite_patterns(*parts->type) : std::vector<simd::BitPattern>();
  if (patterns.empty()) return false;
  const auto matches = [&](Bytes block) {
    return std::ranges::any_of(patterns, [&](auto pattern) { return simd::any_matches(*parts->type, block, pattern); });
  };

  while (bytes.size() >= simd::kGranule) {
    const Bytes block = bytes.first(std::min(bytes.size() - bytes.size() % simd::kGranule, simd::kMaxBlock));
    if (matches(block)) return true;
    bytes = bytes.subspan(block.size());
  }
  std::array<std::byte, simd::kGranule> last{};
  std::ranges::copy(bytes.first(bytes.size() - bytes.size() % (*parts->type->bits / 8)), last.begin());
  return matches(last);
}

}  // namespace datadump
