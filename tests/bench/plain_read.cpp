#include "tests/bench/plain_read.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/bench/plain_read.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace datadump::bench::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

std::uint64_t add_up(const std::uint64_t* words, std::size_t count) {
  const hn::CappedTag<std::uint64_t, 8> d;
  const std::size_t lanes = hn::Lanes(d);
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  for (std::size_t i = 0; i < count; i += 4 * lanes) {
    even = hn::Add(even, hn::Add(hn::LoadU(d, words + i), hn::LoadU(d, words + i + lanes)));
    odd = hn::Add(odd, hn::Add(hn::LoadU(d, words + i + 2 * lanes), hn::LoadU(d, words + i + 3 * lanes)));
  }
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
}

}  // namespace datadump::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace datadump::bench {

HWY_EXPORT(add_up);

std::uint64_t plain_read(Bytes bytes) {
  return HWY_DYNAMIC_DISPATCH(add_up)(reinterpret_cast<const std::uint64_t*>(bytes.data()), bytes.size() / 8);
}

}  // namespace datadump::bench
#endif
