// The tensors of kernel files as .npy, and their timestamps as CSV.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runtime/kernel/ring/kernel_file.hpp"

namespace datadump::ring {

struct Exported {
  Tally tally;
  std::vector<std::string> tensors;  // the paths that were written
  std::vector<std::string> tables;
};

// For each file STEM.bin, at the same place below `output` as it has below `path`:
//   STEM_index_<desc>_loop_<n>.npy   for the n-th tensor with that desc
//   STEM_timestamps.csv
// A file that holds several cores has _core_<id> after its STEM. A tensor that does not match its shape is written
// flat, and one of an unknown type as bytes; each with a warning. Fails at the first file that cannot be written.
Result<Exported> export_kernel_files(const std::filesystem::path& path, const std::filesystem::path& output,
                                     const Log& log);

}  // namespace datadump::ring
