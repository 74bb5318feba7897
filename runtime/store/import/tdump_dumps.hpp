// PyPTO's .tdump files as dumps. A task is an operator named SEQ-FUNC-OP, and each of its views is a tensor.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/format/tdump_file.hpp"
#include "runtime/store/dump.hpp"

namespace datadump::store {

// A Dump with one Tensor, which has a problem if the file is damaged.
Dump read_tdump(const FilePath& path, std::string_view name);

// The view of the file at `path`, whose slot is left to the caller.
Tensor view_tensor(const FilePath& path, const tdump::Description& file);

// Takes the dumps of one directory, earliest first, and leaves each task in the place of its first operand.
// Files that are readable but odd, such as an edge tile, are named in `notes`.
void join_operands(std::vector<Dump>& dumps, std::vector<std::string>& notes);

}  // namespace datadump::store
