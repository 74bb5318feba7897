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

// Calls `move(in the raw tensor, in the view, count)` for each row, all in elements.
template <class Move>
void for_each_row(const Window& window, const Move& move, std::size_t axis = 0, std::uint64_t in_raw = 0,
                  std::uint64_t in_view = 0) {
  if (window.shape.empty()) return move(0, 0, 1);
  in_raw = in_raw * window.raw_shape[axis] + window.offset[axis];
  in_view *= window.shape[axis];
  const std::uint64_t extent = clipped_extent(window, axis);
  if (axis + 1 == window.shape.size()) return move(in_raw, in_view, extent);
  for (std::uint64_t i = 0; i < extent; ++i) for_each_row(window, move, axis + 1, in_raw + i, in_view + i);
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

}  // namespace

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
  if (misses_raw_tensor(window)) return;
  for_each_row(window, [&](std::uint64_t in_raw, std::uint64_t in_view, std::uint64_t count) {
    copy_row(bits, raw, in_raw, packed, in_view, count);
  });
}

void scatter(const Window& window, unsigned bits, Bytes packed, std::span<std::byte> raw) {
  if (misses_raw_tensor(window)) return;
  for_each_row(window, [&](std::uint64_t in_raw, std::uint64_t in_view, std::uint64_t count) {
    copy_row(bits, packed, in_view, raw, in_raw, count);
  });
}

}  // namespace datadump::tdump
