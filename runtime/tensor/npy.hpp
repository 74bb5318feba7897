// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <filesystem>
#include <optional>

#include "runtime/support/bytes.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/tensor/elements.hpp"

namespace datadump {

// A tensor in memory: row-major and little-endian.
struct Array {
  DataType data_type = DataType::undefined;
  Shape shape;
  Buffer data;
};

// What the start of a file says about the elements that follow it.
struct NpyHeader {
  DataType data_type = DataType::undefined;
  Shape shape;
  bool big_endian = false;
  bool fortran_order = false;
  std::uint64_t size = 0;   // of the elements, which the file is long enough to hold
  unsigned void_width = 0;  // if it is not 0, the elements are so many bytes of no known type
};

inline constexpr std::uint64_t kMaxNpyStartSize = 10'012;  // all that comes before the elements

// Leaves `file` at the first element. The failure's reason does not repeat the path.
//
// NumPy has no bfloat16 or 8-bit floats, so people save them as void or as unsigned integers. `as` names
// the type that such a file really holds; for any other file it must be the file's own type.
Result<NpyHeader> read_npy_header(InputFile& file, std::optional<DataType> as = std::nullopt);

// The same, but NumPy's void type gives `void_width` instead of a failure.
Result<NpyHeader> read_untyped_npy_header(InputFile& file);
// For a file of `file_size` bytes that begins with `start`. Takes the header off `start`.
Result<NpyHeader> parse_untyped_npy_header(Bytes& start, std::uint64_t file_size);

// Takes either byte order, and C or Fortran order.
Result<Array> read_npy(const std::filesystem::path& path, std::optional<DataType> as = std::nullopt);

// All that comes before the elements of a little-endian, row-major file. NumPy must have `type`.
std::string npy_header(DataType type, std::span<const std::int64_t> shape);

// A type that NumPy lacks is widened exactly; see numpy_type(). The failure's reason names the path.
Outcome write_npy(const std::filesystem::path& path, DataType type, std::span<const std::int64_t> shape, Bytes data);

}  // namespace datadump
