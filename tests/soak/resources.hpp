#pragma once

#include <cstdint>
#include <span>

namespace datadump::soak {

// What the process holds.
struct Resources {
  std::int64_t resident_kib = 0;
  std::int64_t heap_kib = 0;  // allocated and not yet freed, which shows a far smaller leak
  std::int64_t descriptors = 0;
  std::int64_t threads = 0;
};

// Call it first. Otherwise the resident size jumps by megabytes for no fault of the program: malloc keeps more freed
// memory once it has seen a large block, and the kernel backs some ranges with huge pages.
void steady_memory();

Resources sample_resources();

// A sanitizer keeps freed memory and its own records, so the resident size then says nothing about the program.
inline constexpr bool kSanitized = DATADUMP_SANITIZED;

// The medians of the second fifth of the samples, the first being warm-up, and of the last fifth.
struct Trend {
  Resources early;
  Resources late;
};

// There must be five samples or more.
Trend trend_of(std::span<const Resources> samples);

}  // namespace datadump::soak
