// What the importers of plain arrays share: .npy, .npz, .pt, safetensors and bare .bin.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "runtime/store/import/importer.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::store {

struct NamedArray {
  std::string name;  // empty for the only content of a file, which is then named after the file
  Tensor tensor;
};

// One dump for each, in this order, whose output 0 is the array. A storage without a file gets this one. A failure
// gives one dump with that problem.
Claim claim_arrays(const Candidate& file, FileKind kind, Result<std::vector<NamedArray>> arrays);

// For elements that lie at `offset`. The storage gets no file.
Tensor tensor_of_npy(const NpyHeader& header, std::uint64_t offset);

// Where a directory has several files of named arrays, each name gets that of its file in front.
void prefix_names_with_files(std::vector<Dump>& dumps, std::vector<std::string>& notes);

}  // namespace datadump::store
