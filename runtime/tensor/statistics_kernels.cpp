#include "runtime/tensor/statistics_kernels.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <type_traits>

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

template <class T>
FloatSummary summarize_floats_of(Bytes block) {
  using Code = hwy::MakeSigned<T>;
  const Tag<Code> d;
  auto min = rank(d, load(d, block.data()));
  auto max = min;
  auto sum = hn::Zero(Tag<double>());
  for_each_vector<Code>(block, [&](const std::byte* at) HWY_ATTR {
    const auto ranks = rank(d, load(d, at));
    min = hn::Min(min, ranks);
    max = hn::Max(max, ranks);
    sum = hn::Add(sum, widened_sum<T, double>(at));
  });
  return {code_of_rank(least(d, min)), code_of_rank(greatest(d, max)), total<double>(Tag<double>(), sum)};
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
