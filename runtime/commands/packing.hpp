// From a tree of dump files to packs, and back, byte for byte.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "runtime/support/outcome.hpp"
#include "runtime/support/parallel.hpp"

namespace datadump::packing {

struct Summary {
  std::uint64_t dumps = 0;         // files that went into packs, or came out of them
  std::uint64_t copied_files = 0;  // all others, which are copied as they are
  std::uint64_t bytes_read = 0;    // the sizes of the files under the source
  std::uint64_t bytes_written = 0;
  std::vector<std::string> errors;  // what could not be read, and is left out
  std::vector<std::string> notes;
};

// Both take a file or a tree, and leave it as it is. `directory` must be new or empty. They fail at the first thing
// that cannot be written.

// Makes one pack for the steps of each model.
Result<Summary> pack_files(const std::filesystem::path& source, const std::filesystem::path& directory,
                           const Progress& progress = nullptr);
// Checks each byte. A file that depends on damage is not written.
Result<Summary> unpack_files(const std::filesystem::path& source, const std::filesystem::path& directory,
                             const Progress& progress = nullptr);

}  // namespace datadump::packing
