// safetensors: the length of a JSON text, that text, and then the elements.
#pragma once

#include "runtime/store/import/arrays.hpp"

namespace datadump::store {

// In the order of their bytes. No failure repeats the path. The tensors' storage gets no file.
Result<std::vector<NamedArray>> read_safetensors(const FilePath& path);

}  // namespace datadump::store
