// Asks the kernel whether memory can be read, instead of finding out by a signal: a plugin may not
// install a handler. The answer holds until someone unmaps the range.
#pragma once

#include <cstdint>

namespace datadump::capture {

// The range must not be empty or wrap around.
[[nodiscard]] bool process_can_read(std::uint64_t address, std::uint64_t size);

// The slower way that process_can_read() falls back on. It works on every kernel and kind of mapping.
[[nodiscard]] bool process_can_read_each_page(std::uint64_t address, std::uint64_t size);

}  // namespace datadump::capture
