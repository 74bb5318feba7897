#pragma once

#include <cstdint>

#include "runtime/support/bytes.hpp"

namespace datadump::bench {

// The least that can be done with every byte: SIMD loads, added up. The size is a multiple of 256.
std::uint64_t plain_read(Bytes bytes);

}  // namespace datadump::bench
