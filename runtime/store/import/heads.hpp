// The heads of the files that hold an operator's tensors: nano, classic and version 1.
#pragma once

#include <cstdint>

#include "runtime/store/dump.hpp"
#include "runtime/support/input_file.hpp"

namespace datadump::store {

inline constexpr std::uint64_t kMaxHeadSize = std::uint64_t{16} << 20;

// Adds what the head says to `dump`, whose `file` is that of `file`. It reads none of the tensors.
Outcome read_head(const InputFile& file, Dump& dump);

// The same for a head that lies apart from its tensors, given with its length. Their offsets are left to the caller.
Outcome read_head(Bytes length_and_head, Dump& dump);

// Opens `path`, makes it the `file` of `dump`, and does the same.
Outcome open_and_read_head(const FilePath& path, Dump& dump);

}  // namespace datadump::store
