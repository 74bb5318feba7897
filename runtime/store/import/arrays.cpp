#include "runtime/store/import/arrays.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "runtime/store/names.hpp"
#include "runtime/store/untyped.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

// "model" for model.safetensors, for its index of shards, and for model.pth.tar.
std::string stem_of_arrays(std::string_view path) {
  if (!consume_suffix(path, ".index.json")) consume_suffix(path, ".tar");
  return std::filesystem::path(path).stem();
}

}  // namespace

Claim claim_arrays(const Candidate& file, FileKind kind, Result<std::vector<NamedArray>> arrays) {
  const std::string_view stem = file.name.substr(0, file.name.rfind('.'));
  if (!arrays) {
    Dump dump{.kind = kind, .file = file.path, .name = std::string(stem), .op_name = std::string(stem)};
    dump.set_problem(arrays.error().of_file(*file.path));
    return claim_one(std::move(dump));
  }
  std::vector<Dump> dumps;
  dumps.reserve(arrays->size());
  for (auto& [name, tensor] : *arrays) {
    Dump& dump = dumps.emplace_back(
        name.empty() ? parse_tensor_name(stem) : Dump{.name = safe_file_name(name), .op_name = name, .tensors = {{}}});
    dump.kind = kind;
    dump.is_member = !name.empty();
    dump.file = file.path;
    if (!tensor.storage.file) tensor.storage.file = file.path;
    tensor.role = dump.tensors[0].role;
    tensor.index = dump.tensors[0].index;
    dump.tensors[0] = std::move(tensor);
  }
  return dumps;
}

Tensor tensor_of_npy(const NpyHeader& header, std::uint64_t offset) {
  Tensor tensor{.data_type = header.data_type, .size = header.size};
  tensor.geometry.shape = header.shape;
  tensor.storage = {nullptr, offset, header.big_endian, header.fortran_order};
  if (header.void_width > 0)
    mark_untyped(tensor, fmt::format("NumPy's type 'V{}' does not say what it holds", header.void_width));
  return tensor;
}

void prefix_names_with_files(std::vector<Dump>& dumps, std::vector<std::string>& /*notes*/) {
  std::set<const std::string*> files;
  for (const Dump& dump : dumps) {
    if (dump.is_member) files.insert(dump.file.get());
  }
  for (Dump& dump : dumps) {
    if (files.size() < 2 || !dump.is_member) continue;
    dump.op_name = fmt::format("{}/{}", stem_of_arrays(*dump.file), dump.op_name);
    dump.name = safe_file_name(dump.op_name);
  }
}

}  // namespace datadump::store
