// Writing one tensor in the arrangement that a user asks for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "runtime/store/dump.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::analysis {

// More would only wait for the disk, each with buffers of its own.
inline constexpr std::size_t kMaxExportThreads = 4;

struct Export {
  Layout source;  // the elements, in the order of the result unless that is tiled
  Shape shape;
  Format format = Format::nd;
  std::optional<Layout> tiles = {};  // where each goes in a FRACTAL_Z
  std::string note = {};
};

Export stored_export(const store::Tensor& tensor);

// In the logical layout; see ConvertOptions for `format` and `shape`.
Result<Export> plan_export(const store::Tensor& tensor, std::optional<Format> format,
                           const std::optional<Shape>& shape);

// `type` is the tensor's own, or its numpy_type(). Failures name a file.
Outcome write_export(const store::Tensor& tensor, const Export& arrangement, DataType type, bool as_npy,
                     const std::filesystem::path& path);

}  // namespace datadump::analysis
