#include "runtime/tensor/elements.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace datadump {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr std::uint64_t ones(int count) { return (std::uint64_t{1} << count) - 1; }

// 2^exponent x (1 + mantissa / 2^mantissa_bits)
double normal(int exponent, std::uint64_t mantissa, int mantissa_bits) {
  return std::ldexp(static_cast<double>(mantissa + ones(mantissa_bits) + 1), exponent - mantissa_bits);
}

double binary_float_magnitude(const DataTypeRow& type, std::uint64_t code) {
  const int mantissa_bits = *type.bits - 1 - *type.exponent_bits;
  const std::uint64_t mantissa = code & ones(mantissa_bits);
  const std::uint64_t exponent = code >> mantissa_bits;
  if (exponent == ones(*type.exponent_bits)) {
    if (type.encoding == Encoding::ieee_float && mantissa == 0) return kInfinity;
    if (type.encoding == Encoding::ieee_float) return kNan;
    if (type.encoding == Encoding::nan_only_float && mantissa == ones(mantissa_bits)) return kNan;
  }
  if (exponent == 0) return std::ldexp(static_cast<double>(mantissa), 1 - *type.bias - mantissa_bits);
  return normal(static_cast<int>(exponent) - *type.bias, mantissa, mantissa_bits);
}

// Seven bits: a prefix code for the width of the exponent, the exponent as sign and magnitude, the mantissa.
double hifloat_magnitude(std::uint64_t code) {
  constexpr int kSubnormalBias = 23;
  if (code == kHifloatInfinity) return kInfinity;
  if (code < 8) return code == 0 ? 0.0 : std::ldexp(1.0, static_cast<int>(code) - kSubnormalBias);

  const int exponent_bits = static_cast<int>(code >= 0x20 ? (code >> 5) + 1 : code >> 4);
  const int mantissa_bits = std::min(3, 5 - exponent_bits);
  int exponent = 0;
  if (exponent_bits > 0) {
    const std::uint64_t field = (code >> mantissa_bits) & ones(exponent_bits);
    const std::uint64_t sign = std::uint64_t{1} << (exponent_bits - 1);
    // The magnitude's leading 1 is implied, and the sign sits in its place.
    exponent = static_cast<int>(field | sign) * ((field & sign) != 0 ? -1 : 1);
  }
  return normal(exponent, code & ones(mantissa_bits), mantissa_bits);
}

}  // namespace

std::optional<std::uint64_t> element_count(std::span<const std::int64_t> shape) {
  if (std::ranges::any_of(shape, [](std::int64_t dim) { return dim < 0; })) return std::nullopt;
  if (std::ranges::count(shape, 0) > 0) return 0;
  std::uint64_t count = 1;
  for (const std::int64_t dim : shape) {
    if (__builtin_mul_overflow(count, dim, &count)) return std::nullopt;
  }
  return count;
}

std::optional<std::uint64_t> byte_size(DataType type, std::span<const std::int64_t> shape) {
  const DataTypeRow* row = describe(type);
  const auto count = element_count(shape);
  if (row == nullptr || !row->bits || !count) return std::nullopt;
  const ddgen::Exact size = (ddgen::exact(*count) * *row->bits + 7) / 8;
  if (size > std::numeric_limits<std::uint64_t>::max()) return std::nullopt;
  return static_cast<std::uint64_t>(size);
}

ddgen::Exact integer_value(const DataTypeRow& type, std::uint64_t code) {
  const bool negative = type.encoding == Encoding::signed_integer && (code >> (*type.bits - 1)) != 0;
  return ddgen::exact(code) - (negative ? ddgen::exact(1) << *type.bits : 0);
}

double float_value(const DataTypeRow& type, std::uint64_t code) {
  if (type.encoding == Encoding::power_of_two) {
    return code == ones(*type.bits) ? kNan : std::ldexp(1.0, static_cast<int>(code) - *type.bias);
  }
  const bool negative = (code >> (*type.bits - 1)) != 0;
  const std::uint64_t unsigned_code = code & ones(*type.bits - 1);
  if (type.encoding == Encoding::hifloat && negative && unsigned_code == 0) return kNan;
  const double magnitude = type.encoding == Encoding::hifloat ? hifloat_magnitude(unsigned_code)
                                                              : binary_float_magnitude(type, unsigned_code);
  return negative ? -magnitude : magnitude;
}

}  // namespace datadump
