// Moves the elements of a view between their raw tensor and their packed form.
#pragma once

#include <cstdint>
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

// Both touch only what lies in the view and in the raw tensor. `raw` has reach() bytes at least, and `packed` the
// view's packed_size(). `bits` is 4, with the low half of a byte first, or a multiple of 8.
void gather(const Window& window, unsigned bits, Bytes raw, std::span<std::byte> packed);
void scatter(const Window& window, unsigned bits, Bytes packed, std::span<std::byte> raw);

}  // namespace datadump::tdump
