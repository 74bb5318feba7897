// NumPy's .npz: a zip archive of .npy files.
#include "runtime/store/import/arrays.hpp"
#include "runtime/store/import/zip_archive.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

Result<Tensor> read_npz_member(const FilePath& path, const InputFile& file, const ZipMember& member) {
  Result<Buffer> start = Buffer(std::min(member.size, kMaxNpyStartSize));
  if (!member.is_stored) {
    start = read_zip_member(*path, member, kMaxNpyStartSize);
  } else if (Outcome read = file.read_at(member.offset, *start); !read) {
    return read;
  }
  if (!start) return start.error();
  Bytes rest = *start;
  const auto header = parse_untyped_npy_header(rest, member.size);
  if (!header) return header.error();
  Storage whole = storage_of_member(path, member);
  Tensor tensor = tensor_of_npy(*header, whole.offset + start->size() - rest.size());
  tensor.storage.inflate = std::move(whole.inflate);
  tensor.storage.checksums = std::move(whole.checksums);
  return tensor;
}

Result<std::vector<NamedArray>> read_npz(const FilePath& path) {
  const auto file = InputFile::open(path->c_str());
  const auto members = file ? list_zip(*path) : file.error();
  if (!members) return members.error();
  std::vector<NamedArray> arrays;
  for (const ZipMember& member : *members) {
    std::string_view name = member.name;
    if (!consume_suffix(name, ".npy")) continue;
    auto tensor = read_npz_member(path, *file, member);
    arrays.push_back({std::string(name), tensor ? std::move(*tensor) : Tensor()});
    if (!tensor) arrays.back().tensor.set_problem(tensor.error().in(name).of_file(*path));
  }
  return arrays;
}

Claim read_npz_file(const Candidate& file) {
  return file.name.ends_with(".npz") ? claim_arrays(file, FileKind::npz, read_npz(file.path)) : std::nullopt;
}

}  // namespace

// Its merging serves .pt and safetensors too.
const Importer kNpzImporter{read_npz_file, prefix_names_with_files};

}  // namespace datadump::store
