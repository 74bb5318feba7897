// Moves the elements of a view between their raw tensor and their packed form.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/tensor/elements.hpp"
#include "schema/tdump.hpp"

namespace datadump::tdump {

// The bytes that so many elements of `bits` each take. Nothing if their bits cannot be counted in 63.
std::optional<std::uint64_t> packed_size(const Shape& extents, unsigned bits);

// Fails, with the extents, if the view reaches past its raw tensor.
Outcome check_inside(const Window& window);

// How many bytes of the raw tensor must exist for all of the view that lies in it. Nothing if it has no packed_size().
std::optional<std::uint64_t> reach(const Window& window, unsigned bits);

// Elements that are neighbours both in the raw tensor and in the packed view.
struct Row {
  std::uint64_t in_raw = 0;
  std::uint64_t in_view = 0;
  std::uint64_t count = 0;
};

// Visits, in order, what the view has of the raw tensor's elements from number `first` to number `last`. The raw tensor
// must have a packed_size().
void for_each_row(const Window& window, std::uint64_t first, std::uint64_t last,
                  const std::function<void(const Row&)>& visit);

// Indexes and `count` are in elements of `bits`, which is 4, with the low half of a byte first, or a multiple of 8.
void copy_row(unsigned bits, Bytes from, std::uint64_t from_index, std::span<std::byte> to, std::uint64_t to_index,
              std::uint64_t count);

// Both touch only what lies in the view and in the raw tensor. `raw` has reach() bytes at least, and `packed` the
// view's packed_size().
void gather(const Window& window, unsigned bits, Bytes raw, std::span<std::byte> packed);
void scatter(const Window& window, unsigned bits, Bytes packed, std::span<std::byte> raw);

}  // namespace datadump::tdump
