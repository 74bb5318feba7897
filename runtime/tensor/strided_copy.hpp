// Moving a box of elements from one arrangement to another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/support/outcome.hpp"

namespace datadump {

// Nested loops, in any order, that copy one element each time round. Everything counts elements, not bytes.
struct StridedCopy {
  struct Loop {
    std::uint64_t count = 1;  // at least 1
    std::uint64_t from_stride = 0;
    std::uint64_t to_stride = 0;
  };

  std::uint64_t from = 0;
  std::uint64_t to = 0;
  std::vector<Loop> loops;

  // The copy that puts the elements back.
  [[nodiscard]] StridedCopy reversed() const;
};

// `width` is an element's size: 1, 2, 4, 8 or 16 bytes.
void copy_elements(const StridedCopy& copy, std::size_t width, const std::byte* from, std::byte* to);

// Fills its second argument with consecutive elements, beginning at the one whose number is the first.
using ReadElements = std::function<Outcome(std::uint64_t, std::span<std::byte>)>;

// The same copy from a source that is not in memory. It reads pieces that fit a core's cache, and steps over
// large gaps instead of reading them.
Outcome gather_elements(const StridedCopy& copy, std::size_t width, const ReadElements& read, std::byte* to);

}  // namespace datadump
