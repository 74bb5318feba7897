#pragma once

#include <filesystem>

#include "runtime/support/bytes.hpp"

namespace datadump::ring {

// Whether a 64-bit ELF file says, in its `.ascend.meta` section, that its kernels write debug records.
// Anything else, however damaged, is not marked.
bool is_marked(Bytes elf);
bool is_marked(const std::filesystem::path& library);

}  // namespace datadump::ring
