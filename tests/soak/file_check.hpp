#pragma once

#include <cstdint>
#include <span>

#include "tests/soak/model.hpp"

namespace datadump::soak {

enum class Expected {
  file,
  no_file,
  mark,    // its dump failed, so it has no file, and the run reads as incomplete
  either,  // its model was unloaded while it ran
};

struct FilesChecked {
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
};

// Reads the stream's directory with the store. It must hold the files of the model's present step, with what the
// kernels wrote, and nothing else; `expected` has an item for each operator. Throws a Finding otherwise.
FilesChecked check_files(const Model& model, std::span<const Expected> expected);

// The same for a directory with one pack, which may also hold earlier steps.
FilesChecked check_pack(const Model& model, std::span<const Expected> expected);

}  // namespace datadump::soak
