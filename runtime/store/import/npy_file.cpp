// NumPy's .npy files. Each holds one tensor, whose operator and slot are in its name.
#include <algorithm>

#include "runtime/store/import/arrays.hpp"
#include "runtime/store/import/joining.hpp"
#include "runtime/store/names.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

Claim read_npy_file(const Candidate& file) {
  std::string_view stem = file.name;
  if (!consume_suffix(stem, ".npy")) return std::nullopt;
  Dump dump = parse_tensor_name(stem);
  dump.kind = FileKind::npy;
  Tensor& tensor = dump.tensors[0];
  auto opened = InputFile::open(file.path->c_str());
  const auto header = opened ? read_untyped_npy_header(*opened) : opened.error();
  if (header) {
    Tensor read = tensor_of_npy(*header, opened->size() - opened->remaining());
    read.role = tensor.role;
    read.index = tensor.index;
    read.geometry.format = tensor.geometry.format;
    tensor = std::move(read);
  } else {
    tensor.set_problem(header.error());
  }
  dump.file = tensor.storage.file = file.path;
  return claim_one(std::move(dump));
}

// In layers.0.npy the number may be an output, or part of a module's path. It is the second if the directory also has a
// name with a number inside and none at its end, such as layers.0.attention.
void keep_module_names(std::vector<Dump>& dumps) {
  const auto has_inner_number = [](const Dump& dump) {
    const auto fields = split(dump.name, '.');
    const auto is_number = [](std::string_view field) { return parse_number<std::uint32_t>(field).has_value(); };
    return dump.has_plain_name() && !is_number(fields.back()) && std::ranges::any_of(fields, is_number);
  };
  if (std::ranges::none_of(dumps, has_inner_number)) return;
  for (Dump& dump : dumps) {
    if (!dump.has_plain_name() || dump.tensors.empty()) continue;
    dump.op_name = dump.name;
    dump.time_us = 0;
    dump.tensors[0].index = 0;
  }
}

void merge_npy_parts(std::vector<Dump>& dumps, std::vector<std::string>& /*notes*/) {
  keep_module_names(dumps);
  join_tensor_files(dumps);
}

}  // namespace

const Importer kNpyImporter{read_npy_file, merge_npy_parts};

}  // namespace datadump::store
