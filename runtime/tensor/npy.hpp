// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <filesystem>
#include <optional>

#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/tensor/elements.hpp"

namespace datadump {

// A tensor in memory: row-major and little-endian.
struct Array {
  DataType data_type = DataType::undefined;
  Shape shape;
  Buffer data;
};

// Takes either byte order, and C or Fortran order. The failure's reason does not repeat the path.
//
// NumPy has no bfloat16 or 8-bit floats, so people save them as void or as unsigned integers. `as` names
// the type that such a file really holds; for any other file it must be the file's own type.
Result<Array> read_npy(const std::filesystem::path& path, std::optional<DataType> as = std::nullopt);

}  // namespace datadump
