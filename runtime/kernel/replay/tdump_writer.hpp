// The writing side of .tdump files.
#pragma once

#include <filesystem>

#include "runtime/format/tdump_file.hpp"
#include "runtime/kernel/kernel_library.hpp"

namespace datadump::replay {

// Writes the view that `head` describes of the raw tensor `raw`, and returns the file's path. Where an edge tile
// reaches past the raw tensor, it gets zeros. 4-bit elements are packed. The file is whole once it has its name, and
// replaces none: on a clash its time is moved on.
Result<std::filesystem::path> write_tdump(const std::filesystem::path& directory, tdump::Head head,
                                          const tdump::Role& role, Bytes raw);

// Writes the inputs or the outputs of a launch, each as a view of all of itself. Call it before the kernel for the
// inputs, and after it for the outputs. `raw_magics` has the id of each tensor.
Outcome write_operands(const std::filesystem::path& directory, const tdump::TaskKey& task, bool are_outputs,
                       std::span<const kernel::Tensor> tensors, std::span<const std::size_t> raw_magics);

}  // namespace datadump::replay
