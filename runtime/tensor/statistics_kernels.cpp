#include "runtime/tensor/statistics_kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>
#include <type_traits>

#include "runtime/tensor/elements.hpp"
#include "runtime/tensor/hifloat_tables.hpp"

// Highway compiles the rest of this file once for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/tensor/statistics_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace datadump::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using ddgen::Exact;

template <class T>
using Tag = hn::CappedTag<T, kGranule / sizeof(T)>;

// The loops are too long for the CPU to run far ahead of them, so they ask for memory themselves.
constexpr std::size_t kPrefetchDistance = 2048;

template <class D>
HWY_INLINE auto load(D d, const std::byte* at) {
  return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(at));
}

// Calls `visit` with the address of each vector of T in the block.
template <class T, class Visit>
HWY_INLINE void for_each_vector(Bytes block, Visit visit) {
  const std::size_t step = hn::Lanes(Tag<T>()) * sizeof(T);
  for (const std::byte* granule = block.data(); granule != block.data() + block.size(); granule += kGranule) {
    hwy::Prefetch(pointer_to<const char>(address_of(granule) + kPrefetchDistance));
#pragma GCC unroll 2
    for (std::size_t offset = 0; offset < kGranule; offset += step) visit(granule + offset);
  }
}

template <class Total, class D, class Combine>
HWY_INLINE Total reduce(D d, hn::Vec<D> vector, Combine combine) {
  std::array<hn::TFromD<D>, kGranule / sizeof(hn::TFromD<D>)> lanes{};
  hn::StoreU(vector, d, lanes.data());
  return std::accumulate(lanes.begin() + 1, lanes.begin() + hn::Lanes(d), Total{lanes[0]}, combine);
}

template <class Total, class D>
HWY_INLINE Total total(D d, hn::Vec<D> vector) {
  return reduce<Total>(d, vector, std::plus<Total>());
}
template <class D, class T = hn::TFromD<D>>
HWY_INLINE T least(D d, hn::Vec<D> vector) {
  return reduce<T>(d, vector, [](T a, T b) { return std::min(a, b); });
}
template <class D, class T = hn::TFromD<D>>
HWY_INLINE T greatest(D d, hn::Vec<D> vector) {
  return reduce<T>(d, vector, [](T a, T b) { return std::max(a, b); });
}

template <class T, class Wide>
HWY_INLINE auto load_widened(const std::byte* at) {
  const Tag<Wide> wide;
  const auto narrow = load(hn::Rebind<T, Tag<Wide>>(), at);
  if constexpr (std::is_same_v<T, Wide>) {
    return narrow;
  } else if constexpr (sizeof(T) * 2 == sizeof(Wide)) {
    return hn::PromoteTo(wide, narrow);
  } else {
    return hn::PromoteTo(wide, hn::PromoteTo(hn::Rebind<float, Tag<Wide>>(), narrow));
  }
}

// One vector's worth of T, widened and added up into one vector of Wide.
template <class T, class Wide>
HWY_INLINE auto widened_sum(const std::byte* at) {
  const std::size_t lanes = hn::Lanes(Tag<Wide>());
  const std::size_t elements = hn::Lanes(Tag<hwy::MakeSigned<T>>());
  auto sum = load_widened<T, Wide>(at);
#pragma GCC unroll 4
  for (std::size_t done = lanes; done < elements; done += lanes) {
    sum = hn::Add(sum, load_widened<T, Wide>(at + done * sizeof(T)));
  }
  return sum;
}

template <class T>
IntegerSummary summarize_integers_of(Bytes block) {
  using Wide =
      std::conditional_t<sizeof(T) == 2, std::int32_t,
                         std::conditional_t<std::is_signed_v<T> && sizeof(T) != 1, std::int64_t, std::uint64_t>>;
  const Tag<T> d;
  const Tag<Wide> wide;
  auto min = load(d, block.data());
  auto max = min;
  auto sum = hn::Zero(wide);
  auto sum_of_high_halves = hn::Zero(wide);
  for_each_vector<T>(block, [&](const std::byte* at) HWY_ATTR {
    const auto values = load(d, at);
    min = hn::Min(min, values);
    max = hn::Max(max, values);
    if constexpr (sizeof(T) == 1) {  // counted up from the type's least value
      const auto unsigned_values = hn::Xor(values, hn::Set(d, std::numeric_limits<T>::min()));
      sum = hn::Add(sum, hn::SumsOf8(hn::BitCast(Tag<std::uint8_t>(), unsigned_values)));
    } else if constexpr (sizeof(T) == 8) {
      sum = hn::Add(sum, hn::And(values, hn::Set(d, 0xFFFFFFFF)));
      sum_of_high_halves = hn::Add(sum_of_high_halves, hn::ShiftRight<32>(values));
    } else {
      sum = hn::Add(sum, widened_sum<T, Wide>(at));
    }
  });
  const Exact origin = sizeof(T) == 1 ? Exact{std::numeric_limits<T>::min()} * block.size() : 0;
  return {least(d, min), greatest(d, max),
          origin + total<Exact>(wide, sum) + total<Exact>(wide, sum_of_high_halves) * (Exact{1} << 32)};
}

// Floats are ranked as integers. That is faster for narrow ones, and it finds Inf and NaN without
// converting them, which Highway 1.0 gets wrong for fp16 below AVX2. The mapping is its own inverse.
template <class D>
HWY_INLINE auto rank(D d, hn::Vec<D> codes) {
  const auto magnitude_bits = hn::Set(d, std::numeric_limits<hn::TFromD<D>>::max());
  return hn::Xor(codes, hn::And(hn::BroadcastSignBit(codes), magnitude_bits));
}

template <class Code>
std::uint64_t code_of_rank(Code rank) {
  return static_cast<std::make_unsigned_t<Code>>(rank < 0 ? rank ^ std::numeric_limits<Code>::max() : rank);
}

// Cheaper than ranking each element. Among codes of one sign, the larger is that of the larger magnitude.
template <class T>
FloatSummary summarize_floats_of(Bytes block) {
  using Code = hwy::MakeSigned<T>;
  const Tag<Code> d;
  const Tag<hwy::MakeUnsigned<T>> du;
  auto most_positive = load(d, block.data());   // if any is positive
  auto most_negative = load(du, block.data());  // if any is negative
  auto least_code = most_negative;              // the other extreme, if all have one sign
  auto sum = hn::Zero(Tag<double>());
  for_each_vector<Code>(block, [&](const std::byte* at) HWY_ATTR {
    const auto codes = load(du, at);
    most_positive = hn::Max(most_positive, hn::BitCast(d, codes));
    most_negative = hn::Max(most_negative, codes);
    least_code = hn::Min(least_code, codes);
    sum = hn::Add(sum, widened_sum<T, double>(at));
  });
  const Code positive = greatest(d, most_positive);
  const auto negative = greatest(du, most_negative);
  const std::uint64_t other = least(du, least_code);
  return {static_cast<Code>(negative) < 0 ? negative : other,
          positive >= 0 ? static_cast<std::uint64_t>(positive) : other, total<double>(Tag<double>(), sum)};
}

template <class Code>
FloatCensus count_floats_of(Bytes block, int exponent_bits) {
  constexpr Code kHighest = std::numeric_limits<Code>::max();
  const Tag<Code> d;
  const auto highest = hn::Set(d, kHighest);
  const auto lowest = hn::Not(highest);
  const auto infinity = hn::Set(d, static_cast<Code>(kHighest - (kHighest >> exponent_bits)));
  auto min = highest;
  auto max = lowest;
  auto nans = hn::Zero(d);
  auto negative = hn::Zero(d);
  auto positive = hn::Zero(d);
  for_each_vector<Code>(block, [&](const std::byte* at) HWY_ATTR {
    const auto codes = load(d, at);
    const auto ranks = rank(d, codes);
    const auto is_nan = hn::Gt(hn::And(codes, highest), infinity);
    min = hn::Min(min, hn::IfThenElse(is_nan, highest, ranks));
    max = hn::Max(max, hn::IfThenElse(is_nan, lowest, ranks));
    nans = hn::Sub(nans, hn::VecFromMask(d, is_nan));  // a true lane is -1
    negative = hn::Sub(negative, hn::VecFromMask(d, hn::Eq(codes, hn::Or(infinity, lowest))));
    positive = hn::Sub(positive, hn::VecFromMask(d, hn::Eq(codes, infinity)));
  });
  const auto count = [&](auto lanes) HWY_ATTR { return static_cast<std::uint64_t>(total<std::int64_t>(d, lanes)); };
  return {code_of_rank(least(d, min)), code_of_rank(greatest(d, max)), count(nans), count(negative), count(positive)};
}

template <class Code>
bool any_matches_of(Bytes block, BitPattern pattern) {
  const Tag<Code> d;
  const auto mask = hn::Set(d, static_cast<Code>(pattern.mask));
  const auto value = hn::Set(d, static_cast<Code>(pattern.value));
  auto matched = hn::Zero(d);
  for_each_vector<Code>(block, [&](const std::byte* at) HWY_ATTR {
    matched = hn::Or(matched, hn::VecFromMask(d, hn::Eq(hn::And(load(d, at), mask), value)));
  });
  return !hn::AllFalse(d, hn::MaskFromVec(matched));
}

// `widen` gets 16-bit lanes with a code in the high byte and zeros in the low one.
template <class Widen>
HWY_INLINE void widen_each(Bytes block, std::byte* into, Widen widen) {
  const Tag<std::int16_t> d;
  auto* next = reinterpret_cast<std::int16_t*>(into);
  for_each_vector<std::int16_t>(block, [&](const std::byte* at) HWY_ATTR {
    const auto pairs = load(d, at);
    hn::StoreU(widen(hn::ShiftLeft<8>(pairs)), d, next);
    hn::StoreU(widen(hn::And(pairs, hn::Set(d, -0x100))), d, next + hn::Lanes(d));
    next += 2 * hn::Lanes(d);
  });
}

void widen_hifloats(Bytes block, std::byte* into) {
  const HifloatTables& tables = hifloat_tables();
#if HWY_TARGET == HWY_SCALAR  // which cannot look up bytes
  for (std::size_t i = 0; i < block.size(); ++i)
    std::memcpy(into + 2 * i, &tables.bfloats[std::to_integer<std::size_t>(block[i])], 2);
#else
  const Tag<std::uint8_t> d;
  const hn::RepartitionToWide<decltype(d)> wide;
  const auto start_low = hn::LoadDup128(d, tables.start_low.data());
  const auto start_high = hn::LoadDup128(d, tables.start_high.data());
  const auto flips = hn::LoadDup128(d, tables.flips.data());
  const auto strides = hn::LoadDup128(d, tables.strides.data());
  const auto sign = hn::Set(d, 0x80);
  const auto zero = hn::Zero(d);
  auto* next = reinterpret_cast<std::uint16_t*>(into);
  for_each_vector<std::uint8_t>(block, [&](const std::byte* at) HWY_ATTR {
    const auto codes = load(d, at);
    const auto magnitudes = hn::AndNot(sign, codes);
    const auto groups = hn::ShiftRight<3>(magnitudes);
    const auto is_infinite = hn::Eq(magnitudes, hn::Set(d, kHifloatInfinity));
    const auto is_nan = hn::Eq(codes, sign);
    const auto is_special = hn::Or(is_infinite, hn::Eq(magnitudes, zero));
    const auto steps =
        hn::IfThenZeroElse(is_special, hn::Xor(hn::And(codes, hn::Set(d, 7)), hn::TableLookupBytes(flips, groups)));
    const auto stride = hn::TableLookupBytes(strides, groups);
    // A special value is 0x0000, 0x7F80 or, for NaN, 0xFFFF.
    const auto low =
        hn::IfThenElse(is_special, hn::Or(hn::IfThenElseZero(is_infinite, sign), hn::VecFromMask(d, is_nan)),
                       hn::TableLookupBytes(start_low, groups));
    const auto unsigned_high =
        hn::IfThenElse(is_special, hn::IfThenElseZero(hn::Or(is_infinite, is_nan), hn::Set(d, 0x7F)),
                       hn::TableLookupBytes(start_high, groups));
    const auto high = hn::Or(unsigned_high, hn::And(codes, sign));
    hn::StoreU(hn::Add(hn::ZipLower(wide, low, high),
                       hn::Mul(hn::ZipLower(wide, steps, zero), hn::ZipLower(wide, stride, zero))),
               wide, next);
    hn::StoreU(hn::Add(hn::ZipUpper(wide, low, high),
                       hn::Mul(hn::ZipUpper(wide, steps, zero), hn::ZipUpper(wide, stride, zero))),
               wide, next + hn::Lanes(wide));
    next += 2 * hn::Lanes(wide);
  });
#endif
}

void widen_floats_here(const DataTypeRow& type, Bytes block, std::byte* into) {
  const Tag<std::int16_t> d;
  const auto bits = [&](unsigned pattern) HWY_ATTR { return hn::Set(d, static_cast<std::int16_t>(pattern)); };
  switch (type.value) {
    case DataType::float8_e5m2: return widen_each(block, into, [](auto codes) HWY_ATTR { return codes; });
    case DataType::float8_e4m3fn:  // The exponent gets a fifth bit, which is set only for NaN.
      return widen_each(block, into, [&](auto codes) HWY_ATTR {
        const auto halves = hn::And(hn::ShiftRight<1>(codes), bits(0xBFFF));
        return hn::Or(halves, hn::And(hn::Add(halves, bits(0x0080)), bits(0x4000)));
      });
    case DataType::float8_e8m0:  // The exponent of a bfloat16. Its least and greatest value need a bit of mantissa.
      return widen_each(block, into, [&](auto codes) HWY_ATTR {
        const auto bfloats = hn::Max(hn::And(hn::ShiftRight<1>(codes), bits(0x7FFF)), bits(0x0040));
        return hn::Or(bfloats, hn::VecFromMask(d, hn::Eq(codes, bits(0xFF00))));
      });
    default: return widen_hifloats(block, into);
  }
}

template <class Unsigned>
IntegerSummary summarize_either_sign(const DataTypeRow& type, Bytes block) {
  return type.encoding == Encoding::signed_integer ? summarize_integers_of<std::make_signed_t<Unsigned>>(block)
                                                   : summarize_integers_of<Unsigned>(block);
}

IntegerSummary summarize_integers_here(const DataTypeRow& type, Bytes block) {
  switch (*type.bits) {
    case 8: return summarize_either_sign<std::uint8_t>(type, block);
    case 16: return summarize_either_sign<std::uint16_t>(type, block);
    case 32: return summarize_either_sign<std::uint32_t>(type, block);
    default: return summarize_either_sign<std::uint64_t>(type, block);
  }
}

FloatSummary summarize_floats_here(const DataTypeRow& type, Bytes block) {
  switch (type.value) {
    case DataType::float16: return summarize_floats_of<hwy::float16_t>(block);
    case DataType::bfloat16: return summarize_floats_of<hwy::bfloat16_t>(block);
    case DataType::float32: return summarize_floats_of<float>(block);
    default: return summarize_floats_of<double>(block);
  }
}

FloatCensus count_floats_here(const DataTypeRow& type, Bytes block) {
  switch (*type.bits) {
    case 16: return count_floats_of<std::int16_t>(block, *type.exponent_bits);
    case 32: return count_floats_of<std::int32_t>(block, *type.exponent_bits);
    default: return count_floats_of<std::int64_t>(block, *type.exponent_bits);
  }
}

bool any_matches_here(const DataTypeRow& type, Bytes block, BitPattern pattern) {
  switch (*type.bits) {
    case 8: return any_matches_of<std::uint8_t>(block, pattern);
    case 16: return any_matches_of<std::uint16_t>(block, pattern);
    case 32: return any_matches_of<std::uint32_t>(block, pattern);
    default: return any_matches_of<std::uint64_t>(block, pattern);
  }
}

}  // namespace datadump::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace datadump::simd {

HWY_EXPORT(summarize_integers_here);
HWY_EXPORT(summarize_floats_here);
HWY_EXPORT(count_floats_here);
HWY_EXPORT(any_matches_here);
HWY_EXPORT(widen_floats_here);

IntegerSummary summarize_integers(const DataTypeRow& type, Bytes block) {
  return HWY_DYNAMIC_DISPATCH(summarize_integers_here)(type, block);
}
FloatSummary summarize_floats(const DataTypeRow& type, Bytes block) {
  return HWY_DYNAMIC_DISPATCH(summarize_floats_here)(type, block);
}
FloatCensus count_floats(const DataTypeRow& type, Bytes block) {
  return HWY_DYNAMIC_DISPATCH(count_floats_here)(type, block);
}
bool any_matches(const DataTypeRow& type, Bytes block, BitPattern pattern) {
  return HWY_DYNAMIC_DISPATCH(any_matches_here)(type, block, pattern);
}

Widening widening_of(const DataTypeRow& type) {
  if (*type.bits > 8) return {type.value, 1};
  if (type.value == DataType::float8_e5m2) return {DataType::float16, 1};
  if (type.value != DataType::float8_e4m3fn) return {DataType::bfloat16, 1};
  return {DataType::float16, static_cast<double>(1U << (*describe(DataType::float16)->bias - *type.bias))};
}
void widen_floats(const DataTypeRow& type, Bytes block, std::byte* into) {
  HWY_DYNAMIC_DISPATCH(widen_floats_here)(type, block, into);
}

}  // namespace datadump::simd
#endif
