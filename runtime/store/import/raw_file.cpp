// A bare .bin, as the test of an Ascend C kernel leaves it: elements, and nothing that says what they are.
#include "runtime/format/kernel_file_name.hpp"
#include "runtime/store/import/arrays.hpp"
#include "runtime/store/untyped.hpp"

namespace datadump::store {
namespace {

Result<std::vector<NamedArray>> read_raw(const std::string& path) {
  const auto file = InputFile::open(path.c_str());
  if (!file) return file.error();
  Tensor tensor{.has_shape = false, .size = file->size()};
  mark_untyped(tensor, "a bare .bin file does not say what it holds");
  return std::vector<NamedArray>{{"", std::move(tensor)}};
}

Claim read_raw_file(const Candidate& file) {
  if (!file.name.ends_with(".bin") || is_kernel_file_name(file.name)) return std::nullopt;
  return claim_arrays(file, FileKind::raw, read_raw(*file.path));
}

}  // namespace

const Importer kRawImporter{read_raw_file};

}  // namespace datadump::store
