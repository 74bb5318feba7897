// The .tdump files of one task.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "runtime/format/tdump_file.hpp"

namespace datadump::replay {

// The task's inputs or outputs, by operand index. They are looked for in `directory`, or below it if it has no .tdump
// files itself. Without `count`, the highest index that has a file is the last, and there is one at least.
// Fails, naming the operand, if one is missing, has two files, or is damaged or short.
Result<std::vector<tdump::File>> read_operands(const std::filesystem::path& directory, const tdump::TaskKey& task,
                                               bool are_outputs, std::optional<std::size_t> count);

}  // namespace datadump::replay
