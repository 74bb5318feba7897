// NumPy's .npy files. Each holds one tensor, whose operator and slot are in its name.
#include "runtime/store/import/importer.hpp"
#include "runtime/store/import/joining.hpp"
#include "runtime/store/names.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::store {
namespace {

Outcome read_npy_tensor(const FilePath& path, Tensor& tensor) {
  auto file = InputFile::open(path->c_str());
  if (!file) return file.error();
  auto header = read_npy_header(*file);
  if (!header) return header.error();
  tensor.data_type = header->data_type;
  tensor.geometry.shape = std::move(header->shape);
  tensor.size = header->size;
  tensor.storage = {path, file->size() - file->remaining(), header->big_endian, header->fortran_order};
  return {};
}

Claim read_npy_file(const Candidate& file) {
  std::string_view stem = file.name;
  if (!consume_suffix(stem, ".npy")) return std::nullopt;
  Dump dump = parse_tensor_name(stem);
  dump.kind = FileKind::npy;
  dump.file = dump.tensors[0].storage.file = file.path;
  dump.tensors[0].set_problem(read_npy_tensor(file.path, dump.tensors[0]));
  return claim_one(std::move(dump));
}

void merge_npy_parts(std::vector<Dump>& dumps, std::vector<std::string>& /*notes*/) { join_tensor_files(dumps); }

}  // namespace

const Importer kNpyImporter{read_npy_file, merge_npy_parts};

}  // namespace datadump::store
