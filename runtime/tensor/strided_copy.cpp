#include "runtime/tensor/strided_copy.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

namespace datadump {
namespace {

using Loop = StridedCopy::Loop;

constexpr std::size_t kStagingSize = std::size_t{256} << 10;
constexpr std::size_t kMaxGapWorthReading = 2048;  // bytes that cost about what one more system call does

// Outermost first by `stride`, without loops that run once, and with those merged that act as one.
std::vector<Loop> simplified(std::span<const Loop> loops, std::uint64_t Loop::*stride) {
  std::vector<Loop> sorted(loops.begin(), loops.end());
  std::erase_if(sorted, [](const Loop& loop) { return loop.count == 1; });
  std::ranges::sort(sorted, std::greater(), stride);
  std::vector<Loop> merged;
  for (const Loop& loop : sorted) {
    if (!merged.empty() && merged.back().from_stride == loop.count * loop.from_stride &&
        merged.back().to_stride == loop.count * loop.to_stride) {
      merged.back() = {merged.back().count * loop.count, loop.from_stride, loop.to_stride};
    } else {
      merged.push_back(loop);
    }
  }
  return merged;
}

// Strides are in bytes here. A run whose size is known when compiling is a few moves instead of a call.
template <std::size_t kRun>
void copy_runs(std::span<const Loop> loops, std::size_t run, const std::byte* from, std::byte* to) {
  const Loop loop = loops.empty() ? Loop() : loops.front();
  if (loops.size() > 1) {
    for (std::uint64_t i = 0; i < loop.count; ++i) {
      copy_runs<kRun>(loops.subspan(1), run, from + i * loop.from_stride, to + i * loop.to_stride);
    }
    return;
  }
  for (std::uint64_t i = 0; i < loop.count; ++i) {
    std::memcpy(to + i * loop.to_stride, from + i * loop.from_stride, kRun == 0 ? run : kRun);
  }
}

// From the first source element of the loops to just past their last.
std::uint64_t source_extent(std::span<const Loop> loops) {
  std::uint64_t extent = 1;
  for (const Loop& loop : loops) extent += (loop.count - 1) * loop.from_stride;
  return extent;
}

// Fills the staging buffer with as many turns of the outermost loops as it holds, then copies from there.
class Gatherer {
 public:
  Gatherer(std::size_t width, const ReadElements& read) : width_(width), read_(read) {}

  // `loops` are outermost first in the source.
  Outcome gather(std::span<const Loop> loops, std::uint64_t from, std::byte* to) {
    const Loop outer = loops.empty() ? Loop{1, 1, 1} : loops.front();
    if (loops.size() <= 1 && outer.from_stride == 1 && outer.to_stride == 1) {
      return read_(from, {to, outer.count * width_});
    }
    const std::span<const Loop> inner = loops.subspan(1);
    const std::uint64_t turn = source_extent(inner);
    if (turn * width_ > kStagingSize) {
      for (std::uint64_t i = 0; i < outer.count; ++i) {
        Outcome done = gather(inner, from + i * outer.from_stride, to + i * outer.to_stride * width_);
        if (!done) return done;
      }
      return {};
    }
    return stage(outer, inner, from, to);
  }

 private:
  // Turns that lie far apart are read one by one and packed, so that they too are copied together: the
  // destination is then written in long runs.
  Outcome stage(const Loop& outer, std::span<const Loop> inner, std::uint64_t from, std::byte* to) {
    const std::uint64_t turn = source_extent(inner);
    const bool packs = outer.from_stride > turn + kMaxGapWorthReading / width_;
    const std::uint64_t staged_stride = packs ? turn : outer.from_stride;
    const std::uint64_t batch = (kStagingSize / width_ - turn) / std::max<std::uint64_t>(staged_stride, 1) + 1;

    StridedCopy copy{.loops = {inner.begin(), inner.end()}};
    Loop& staged = copy.loops.emplace_back(Loop{0, staged_stride, outer.to_stride});
    for (std::uint64_t done = 0; done < outer.count; done += batch) {
      staged.count = std::min(batch, outer.count - done);
      const std::size_t read_size = (packs ? turn : source_extent(copy.loops)) * width_;
      for (std::uint64_t i = 0; i < (packs ? staged.count : 1); ++i) {
        Outcome read = read_(from + (done + i) * outer.from_stride, {&staging_[i * read_size], read_size});
        if (!read) return read;
      }
      copy_elements(copy, width_, staging_.get(), to + done * outer.to_stride * width_);
    }
    return {};
  }

  std::size_t width_;
  const ReadElements& read_;
  std::unique_ptr<std::byte[]> staging_ = std::make_unique_for_overwrite<std::byte[]>(kStagingSize);
};

}  // namespace

StridedCopy StridedCopy::reversed() const {
  StridedCopy back{to, from, loops};
  for (Loop& loop : back.loops) std::swap(loop.from_stride, loop.to_stride);
  return back;
}

void copy_elements(const StridedCopy& copy, std::size_t width, const std::byte* from, std::byte* to) {
  std::vector<Loop> loops = simplified(copy.loops, &Loop::to_stride);
  std::size_t run = width;
  if (!loops.empty() && loops.back().from_stride == 1 && loops.back().to_stride == 1) {
    run *= loops.back().count;
    loops.pop_back();
  }
  for (Loop& loop : loops) loop = {loop.count, loop.from_stride * width, loop.to_stride * width};
  from += copy.from * width;
  to += copy.to * width;
  switch (run) {
    case 1: return copy_runs<1>(loops, run, from, to);
    case 2: return copy_runs<2>(loops, run, from, to);
    case 4: return copy_runs<4>(loops, run, from, to);
    case 8: return copy_runs<8>(loops, run, from, to);
    case 32: return copy_runs<32>(loops, run, from, to);  // a row of a tile
    default: return copy_runs<0>(loops, run, from, to);
  }
}

Outcome gather_elements(const StridedCopy& copy, std::size_t width, const ReadElements& read, std::byte* to) {
  return Gatherer(width, read).gather(simplified(copy.loops, &Loop::from_stride), copy.from, to + copy.to * width);
}

}  // namespace datadump
