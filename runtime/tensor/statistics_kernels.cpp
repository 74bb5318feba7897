#include "runtime/tensor/statistics_kernels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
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
constexpr std::size_t kPrefetchDistance = 8192;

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
  // Not std::accumulate, which is compiled for the baseline and so could not inline `combine`.
  Total result{lanes[0]};
  for (std::size_t i = 1; i < hn::Lanes(d); ++i) result = combine(result, lanes[i]);
  return result;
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
  } else {
    return hn::PromoteTo(wide, narrow);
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

template <class Visit>
HWY_INLINE void for_each_hifloat_as_bfloat(Bytes block, Visit visit) {
  const HifloatTables& tables = hifloat_tables();
  const Tag<std::int16_t> halves;
#if HWY_TARGET == HWY_SCALAR  // which cannot look up bytes
  for (const std::byte code : block)
    visit(hn::Set(halves, static_cast<std::int16_t>(tables.bfloats[std::to_integer<std::size_t>(code)])));
#else
  const Tag<std::uint8_t> d;
  const Tag<std::uint16_t> wide;
  const auto start_low = hn::LoadDup128(d, tables.start_low.data());
  const auto start_high = hn::LoadDup128(d, tables.start_high.data());
  const auto flips = hn::LoadDup128(d, tables.flips.data());
  const auto strides = hn::LoadDup128(d, tables.strides.data());
  const auto sign = hn::Set(d, 0x80);
  const auto zero = hn::Zero(d);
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
    const auto lower = hn::Mul(hn::ZipLower(wide, steps, zero), hn::ZipLower(wide, stride, zero));
    const auto upper = hn::Mul(hn::ZipUpper(wide, steps, zero), hn::ZipUpper(wide, stride, zero));
    visit(hn::BitCast(halves, hn::Add(hn::ZipLower(wide, low, high), lower)));
    visit(hn::BitCast(halves, hn::Add(hn::ZipUpper(wide, low, high), upper)));
  });
#endif
}

// Calls `visit` with vectors of the codes of a float type, in any order. Those of 8 bits are first widened as
// widening_of() says.
template <DataType kType, class Code, class Visit>
HWY_INLINE void for_each_code(Bytes block, Visit visit) {
  const Tag<Code> d;
  if constexpr (*describe(kType)->bits > 8) {
    for_each_vector<Code>(block, [&](const std::byte* at) HWY_ATTR { visit(load(d, at)); });
  } else if constexpr (kType == DataType::hifloat8) {
    for_each_hifloat_as_bfloat(block, visit);
  } else {
    const auto bits = [&](unsigned pattern) HWY_ATTR { return hn::Set(d, static_cast<Code>(pattern)); };
    const auto widened = [&](auto high_bytes) HWY_ATTR {
      if constexpr (kType == DataType::float8_e5m2) {
        return high_bytes;
      } else if constexpr (kType == DataType::float8_e4m3fn) {  // The exponent gets a fifth bit, which only NaN sets.
        const auto halves = hn::And(hn::ShiftRight<1>(high_bytes), bits(0xBFFF));
        return hn::Or(halves, hn::And(hn::Add(halves, bits(0x0080)), bits(0x4000)));
      } else {  // The exponent of a bfloat16. Its least value, and NaN, need a bit of mantissa.
        const auto bfloats = hn::Max(hn::And(hn::ShiftRight<1>(high_bytes), bits(0x7FFF)), bits(0x0040));
        return hn::Or(bfloats, hn::VecFromMask(d, hn::Eq(high_bytes, bits(0xFF00))));
      }
    };
    for_each_vector<Code>(block, [&](const std::byte* at) HWY_ATTR {
      const auto pairs = load(d, at);
      visit(widened(hn::ShiftLeft<8>(pairs)));
      visit(widened(hn::And(pairs, bits(0xFF00))));
    });
  }
}

// Adds a vector of floats to two vectors of doubles. For 16-bit floats the sums lack a factor of 2 ^ kBiasGained: with
// its exponent padded to 11 bits, such a float is the top of a double, subnormal or not. Shifts get there in two thirds
// of the time of conversions.
template <int kExponentBits, class Code, class Sum>
HWY_INLINE void add_floats(hn::Vec<Tag<Code>> codes, Sum& first, [[maybe_unused]] Sum& second) {
  const Tag<double> dd;
  if constexpr (sizeof(Code) == 8) {
    first = hn::Add(first, hn::BitCast(dd, codes));
  } else if constexpr (sizeof(Code) == 4) {
    const auto floats = hn::BitCast(Tag<float>(), codes);
#if HWY_TARGET == HWY_SCALAR  // whose vectors have one lane each, whatever its width
    first = hn::Add(first, hn::PromoteTo(dd, floats));
#else
    const hn::Half<Tag<float>> half;
    first = hn::Add(first, hn::PromoteTo(dd, hn::LowerHalf(half, floats)));
    second = hn::Add(second, hn::PromoteTo(dd, hn::UpperHalf(half, floats)));
#endif
  } else {
    constexpr int kPadding = 11 - kExponentBits;
    constexpr std::uint64_t kKept = (std::uint64_t{1} << 63) | (std::uint64_t{0x7FFF} << (48 - kPadding));
#if HWY_TARGET == HWY_SCALAR
    const auto top = static_cast<std::uint64_t>(std::int64_t{hn::GetLane(codes)}) << (48 - kPadding);
    first = hn::Add(first, hn::Set(dd, std::bit_cast<double>(top & kKept)));
#else
    const Tag<std::uint64_t> words;
    const auto sum_of_tops = [&](auto pairs) HWY_ATTR {
      const auto padded = hn::BitCast(words, hn::ShiftRight<kPadding>(pairs));
      return hn::Add(hn::BitCast(dd, hn::And(padded, hn::Set(words, kKept))),
                     hn::BitCast(dd, hn::And(hn::ShiftLeft<32>(padded), hn::Set(words, kKept))));
    };
    const auto pairs = hn::BitCast(Tag<std::int32_t>(), codes);
    first = hn::Add(first, sum_of_tops(pairs));
    second = hn::Add(second, sum_of_tops(hn::ShiftLeft<16>(pairs)));
#endif
  }
}

template <DataType kType>
struct Widened {
  static constexpr const DataTypeRow& kRow = *describe(widening_of(kType).type);
  static constexpr int kExponentBits = *kRow.exponent_bits;
  static constexpr int kBiasGained = kRow.bits == 16 ? 1023 - *kRow.bias : 0;
  using Code = hwy::SignedFromSize<*kRow.bits / 8>;
};

// This needs no ranks: among codes of one sign, the larger is that of the larger magnitude.
template <DataType kType, class Code = typename Widened<kType>::Code>
FloatSummary summarize_floats_of(Bytes block) {
  const Tag<Code> d;
  const Tag<std::make_unsigned_t<Code>> du;
  auto most_positive = hn::Set(d, -1);      // if any is positive
  auto most_negative = hn::Zero(du);        // if any is negative
  auto least_code = hn::Not(hn::Zero(du));  // the other extreme, if all have one sign
  auto first_sum = hn::Zero(Tag<double>());
  auto second_sum = first_sum;
  for_each_code<kType, Code>(block, [&](auto codes) HWY_ATTR {
    most_positive = hn::Max(most_positive, codes);
    most_negative = hn::Max(most_negative, hn::BitCast(du, codes));
    least_code = hn::Min(least_code, hn::BitCast(du, codes));
    add_floats<Widened<kType>::kExponentBits, Code>(codes, first_sum, second_sum);
  });
  const Code positive = greatest(d, most_positive);
  const auto negative = greatest(du, most_negative);
  const std::uint64_t other = least(du, least_code);
  return {static_cast<Code>(negative) < 0 ? negative : other,
          positive >= 0 ? static_cast<std::uint64_t>(positive) : other,
          std::ldexp(total<double>(Tag<double>(), hn::Add(first_sum, second_sum)), Widened<kType>::kBiasGained)};
}

template <DataType kType, class Code = typename Widened<kType>::Code>
FloatCensus count_floats_of(Bytes block) {
  constexpr Code kHighest = std::numeric_limits<Code>::max();
  const Tag<Code> d;
  const auto highest = hn::Set(d, kHighest);
  const auto lowest = hn::Not(highest);
  const auto infinity = hn::Set(d, static_cast<Code>(kHighest - (kHighest >> Widened<kType>::kExponentBits)));
  auto min = highest;
  auto max = lowest;
  auto nans = hn::Zero(d);
  auto negative = hn::Zero(d);
  auto positive = hn::Zero(d);
  for_each_code<kType, Code>(block, [&](auto codes) HWY_ATTR {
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

// Calls `work` with the type as a constant.
template <class Work>
auto with_float_type(DataType type, Work work) {
  using enum DataType;
  switch (type) {
    case float8_e5m2: return work(std::integral_constant<DataType, float8_e5m2>());
    case float8_e4m3fn: return work(std::integral_constant<DataType, float8_e4m3fn>());
    case float8_e8m0: return work(std::integral_constant<DataType, float8_e8m0>());
    case hifloat8: return work(std::integral_constant<DataType, hifloat8>());
    case float16: return work(std::integral_constant<DataType, float16>());
    case bfloat16: return work(std::integral_constant<DataType, bfloat16>());
    case float32: return work(std::integral_constant<DataType, float32>());
    default: return work(std::integral_constant<DataType, float64>());
  }
}

FloatSummary summarize_floats_here(const DataTypeRow& type, Bytes block) {
  return with_float_type(type.value, [&](auto known) { return summarize_floats_of<known.value>(block); });
}

FloatCensus count_floats_here(const DataTypeRow& type, Bytes block) {
  return with_float_type(type.value, [&](auto known) { return count_floats_of<known.value>(block); });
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

}  // namespace datadump::simd
#endif
