// A whole tensor in memory, in a type that NumPy has.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/support/mapped_file.hpp"
#include "runtime/support/parallel.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::store {

// Elements where they lie in their file, at any alignment.
struct MappedArray {
  MappedFile file;
  DataType data_type;
  Shape shape;
  std::vector<std::uint64_t> strides;  // in bytes
  std::uint64_t offset;
  bool big_endian;
};

// `layout` is the tensor's logical or stored one. Failures name the file.

// Nothing if it is empty, tiled, spread over files, or of a type that has to be widened.
Result<std::optional<MappedArray>> map_array(const Tensor& tensor, const Layout& layout);

// Any tensor that has bytes. A type that NumPy lacks is widened exactly; see numpy_type().
Result<Array> read_array(const Tensor& tensor, const Layout& layout, const Progress& progress = nullptr);

}  // namespace datadump::store
