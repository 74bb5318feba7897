// From dumps to files that NumPy reads.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/store/run.hpp"
#include "runtime/store/unfinished.hpp"

namespace datadump::analysis {

// What follows <dump name>.<input or output>.<index> in a file's name.
enum class Ending {
  npy,              // .npy
  npy_with_shape,   // .2x3.npy
  npy_with_format,  // .NCHW.npy
  bin,              // .2_3.float16.NCHW.bin, with bare elements that are not widened unless narrower than a byte
};

struct ConvertOptions {
  std::filesystem::path output;
  store::Filter filter = {};
  bool stored = false;  // with the stored shape and any padding, instead of the logical layout
  // Another axis order, or FRACTAL_Z. Tensors whose axes have no names stay as they are.
  std::optional<Format> format = {};
  // In place of the original shape in the file, and in the axis order of `format`.
  std::optional<Shape> shape = {};
  Ending ending = Ending::npy;
  Progress progress = nullptr;
};

struct ConvertedFile {
  std::filesystem::path path;
  const store::Dump* dump;
  const store::Tensor* tensor;
  DataType data_type;
  Shape shape;
};

struct ConvertResult {
  std::vector<ConvertedFile> files;
  std::vector<std::string> notes;
  std::vector<std::string> errors;
  KeepAlive keep_alive = {};
};

// The dumps of all `runs` that the filter keeps; their problems are added to `errors`. Fails if it keeps none, or if
// the output has no name.
Result<std::vector<const store::Dump*>> dumps_to_convert(std::span<const store::Run> runs,
                                                         const ConvertOptions& options,
                                                         std::vector<std::string>& errors);

// Within a SourceScope, before the first file is written and after the last: these mark the output as incomplete, and
// take that back if it has no errors.
Result<store::Unfinished> begin_conversion(std::span<const store::Run> runs,
                                           const std::vector<const store::Dump*>& dumps, const ConvertOptions& options);
void end_conversion(const store::Unfinished& marks, const ConvertResult& result);

// The output has the directories of each run. A name that is too long is replaced, with a row in mapping.csv.
Result<ConvertResult> convert(std::span<const store::Run> runs, const ConvertOptions& options);

}  // namespace datadump::analysis
