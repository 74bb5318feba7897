// What torch.save writes: a zip archive of a pickle and storages, or the legacy file of pickles and storages in a row.
#pragma once

#include "runtime/store/import/arrays.hpp"

namespace datadump::store {

// No failure repeats the path. The tensors' storage gets no file.
Result<std::vector<NamedArray>> read_torch_file(const FilePath& path);

}  // namespace datadump::store
