#include "runtime/format/tdump_window.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/ranges.h>

namespace datadump::tdump {
namespace {

// The extent of the part of the view that lies in the raw tensor.
std::int64_t clipped_extent(const Window& window, std::size_t axis) {
  return std::clamp<std::int64_t>(window.raw_shape[axis] - window.offset[axis], 0, window.shape[axis]);
}

bool misses_raw_tensor(const Window& window) {
  for (std::size_t axis = 0; axis < window.shape.size(); ++axis) {
    if (clipped_extent(window, axis) == 0) return true;
  }
  return false;
}

struct RowWalk {
  const Window& window;
  std::uint64_t first;
  std::uint64_t last;
  const std::function<void(const Row&)>& visit;

  // `block` is the part of the raw tensor that the indexes on the earlier axes leave.
  void descend(std::size_t axis, const Row& block) const {
    const std::uint64_t stride = block.count / window.raw_shape[axis];
    const std::uint64_t start = block.in_raw + window.offset[axis] * stride;
    if (start > last) return;
    const std::uint64_t begin = first > start ? (first - start) / stride : 0;
    const std::uint64_t end = std::min<std::uint64_t>(clipped_extent(window, axis) - 1, (last - start) / stride) + 1;
    const std::uint64_t in_view = block.in_view * window.shape[axis];
    if (axis + 1 < window.shape.size()) {
      for (std::uint64_t i = begin; i < end; ++i) descend(axis + 1, {start + i * stride, in_view + i, stride});
    } else if (begin < end) {
      visit({start + begin, in_view + begin, end - begin});
    }
  }
};

}  // namespace

void for_each_row(const Window& window, std::uint64_t first, std::uint64_t last,
                  const std::function<void(const Row&)>& visit) {
  if (misses_raw_tensor(window)) return;
  if (!window.shape.empty())
    return RowWalk{window, first, last, visit}.descend(0, {0, 0, *element_count(window.raw_shape)});
  if (first == 0) visit({0, 0, 1});
}

void copy_row(unsigned bits, Bytes from, std::uint64_t from_index, std::span<std::byte> to, std::uint64_t to_index,
              std::uint64_t count) {
  if (bits >= 8) {
    std::memcpy(&to[to_index * bits / 8], &from[from_index * bits / 8], count * bits / 8);
    return;
  }
  constexpr std::byte kLowHalf{0x0F};
  for (; count > 0; --count, ++from_index, ++to_index) {
    const std::byte half = from[from_index / 2] >> (from_index % 2 * 4) & kLowHalf;
    const std::uint64_t shift = to_index % 2 * 4;
    to[to_index / 2] = (to[to_index / 2] & ~(kLowHalf << shift)) | half << shift;
  }
}

std::optional<std::uint64_t> packed_size(const Shape& extents, unsigned bits) {
  const auto count = element_count(extents);
  if (!count || *count > INT64_MAX / bits) return std::nullopt;
  return (*count * bits + 7) / 8;
}

Outcome check_inside(const Window& window) {
  if (element_count(window.shape) == 0) return {};
  for (std::size_t axis = 0; axis < window.shape.size(); ++axis) {
    if (clipped_extent(window, axis) == window.shape[axis]) continue;
    return failure(Status::invalid_param, "its view [{}] at [{}] is out of range of the raw tensor [{}]",
                   fmt::join(window.shape, ", "), fmt::join(window.offset, ", "), fmt::join(window.raw_shape, ", "));
  }
  return {};
}

std::optional<std::uint64_t> reach(const Window& window, unsigned bits) {
  if (!packed_size(window.raw_shape, bits)) return std::nullopt;
  if (misses_raw_tensor(window)) return 0;
  std::uint64_t last = 0;
  for (std::size_t axis = 0; axis < window.shape.size(); ++axis) {
    last = last * window.raw_shape[axis] + window.offset[axis] + clipped_extent(window, axis) - 1;
  }
  return ((last + 1) * bits + 7) / 8;
}

void gather(const Window& window, unsigned bits, Bytes raw, std::span<std::byte> packed) {
  for_each_row(window, 0, UINT64_MAX,
               [&](const Row& row) { copy_row(bits, raw, row.in_raw, packed, row.in_view, row.count); });
}

void scatter(const Window& window, unsigned bits, Bytes packed, std::span<std::byte> raw) {
  for_each_row(window, 0, UINT64_MAX,
               [&](const Row& row) { copy_row(bits, packed, row.in_view, raw, row.in_raw, row.count); });
}

}  // namespace datadump::tdump
