// The SIMD loops under statistics.hpp and non_finite.hpp, dispatched at run time to the best that the CPU has.
//
// Each takes one block: at any alignment, not empty, a multiple of kGranule bytes and at most kMaxBlock.
// Blocks are small enough that no lane overflows, and that a second look at one finds it in the cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/support/bytes.hpp"
#include "schema/tensor_types.hpp"

namespace datadump::simd {

inline constexpr std::size_t kGranule = 64;
inline constexpr std::size_t kMaxBlock = std::size_t{32} << 10;

struct IntegerSummary {
  ddgen::Exact min, max, sum;
};

// Extremes are the bits of elements. NaNs rank beyond the infinities, so the block is finite
// if and only if both extremes are; if it is not, `sum` means nothing.
struct FloatSummary {
  std::uint64_t min_code, max_code;
  double sum;
};

// Here the extremes leave NaNs out. They mean nothing if every element is NaN.
struct FloatCensus {
  std::uint64_t min_code, max_code;
  std::uint64_t nans, negative_infinities, positive_infinities;
};

// A code matches if its bits under `mask` are `value`.
struct BitPattern {
  std::uint64_t mask, value;
};

// For any type of 8 to 64 bits.
bool any_matches(const DataTypeRow& type, Bytes block, BitPattern pattern);

// For integers of 8 to 64 bits.
IntegerSummary summarize_integers(const DataTypeRow& type, Bytes block);

// An 8-bit float is `scale` times a float of this 16-bit type, exactly, NaN and Inf included. A wider one is itself.
struct Widening {
  DataType type;
  double scale = 1;
};

constexpr Widening widening_of(DataType type) {
  if (*describe(type)->bits > 8) return {type};
  if (type != DataType::float8_e5m2 && type != DataType::float8_e4m3fn) return {DataType::bfloat16};
  return {DataType::float16, static_cast<double>(1U << (*describe(DataType::float16)->bias - *describe(type)->bias))};
}

// For floats of 8 to 64 bits. The codes and the sum are those of the widened type.
FloatSummary summarize_floats(const DataTypeRow& type, Bytes block);
FloatCensus count_floats(const DataTypeRow& type, Bytes block);

}  // namespace datadump::simd
