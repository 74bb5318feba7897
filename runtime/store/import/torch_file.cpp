#include "runtime/store/import/torch_file.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "runtime/store/import/torch_views.hpp"
#include "runtime/store/import/zip_archive.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/tensor/layout.hpp"

namespace datadump::store {
namespace {

constexpr std::string_view kLegacyStart("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19", 14);
constexpr std::uint64_t kMaxPickleSize = std::uint64_t{256} << 20;
constexpr std::uint64_t kMaxViewSize = std::uint64_t{1} << 40;  // a stride of 0 gives any number of elements

// By key. For a legacy file, they only say where the bytes are.
using Storages = std::unordered_map<std::string, ZipMember>;

Result<Tensor> tensor_of_view(const TorchView& view, const Storages& storages, const FilePath& path) {
  if (!view.problem) return view.problem;
  const auto found = storages.find(view.storage_key);
  if (found == storages.end()) return refuse(ProblemKind::damaged, "its storage is missing");
  const ZipMember& storage = found->second;
  const auto size = byte_size(view.data_type, view.shape);
  if (size.value_or(UINT64_MAX) > kMaxViewSize)
    return refuse(ProblemKind::too_large, "its shape is above the limit of 1 TiB");

  Tensor tensor{.data_type = view.data_type, .size = *size};
  tensor.geometry.shape = view.shape;
  if (*size == 0) return tensor;
  const std::uint64_t width = *describe(view.data_type)->bits / 8;
  ddgen::Exact last = ddgen::exact(view.offset);
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis)
    last += ddgen::exact(view.shape[axis] - 1) * view.strides[axis];
  if ((last + 1) * width > storage.size) return refuse(ProblemKind::damaged, "it reaches past the end of its storage");

  tensor.storage.offset = view.offset * width + (storage.is_stored ? storage.offset : 0);
  if (!Layout::strided(view.shape, view.strides).is_row_major()) tensor.storage.strides = view.strides;
  if (!storage.is_stored)
    tensor.storage.inflate = std::make_shared<const Storage::Inflate>([=] { return read_zip_member(*path, storage); });
  return tensor;
}

std::vector<NamedArray> arrays_of_views(const std::vector<TorchView>& views, const Storages& storages,
                                        const FilePath& path, bool big_endian) {
  std::vector<NamedArray> arrays;
  for (const TorchView& view : views) {
    auto tensor = tensor_of_view(view, storages, path);
    arrays.push_back({view.name, tensor ? std::move(*tensor) : Tensor()});
    arrays.back().tensor.storage.big_endian = big_endian;
    if (!tensor) arrays.back().tensor.set_problem(view.name.empty() ? tensor.error() : tensor.error().in(view.name));
  }
  return arrays;
}

Result<Buffer> content_of(const InputFile& file, const ZipMember& member) {
  if (member.size > kMaxPickleSize)
    return refuse(ProblemKind::too_large, "{} has more than {} bytes", member.name, kMaxPickleSize);
  if (!member.is_stored) return read_zip_member(file.path(), member);
  Buffer bytes(member.size);
  if (Outcome read = file.read_at(member.offset, bytes); !read) return read;
  return bytes;
}

Result<std::vector<NamedArray>> read_torch_zip(const InputFile& file, const FilePath& path) {
  const auto members = list_zip(*path);
  if (!members) return members.error();
  Storages storages;
  Result<Buffer> pickled =
      refuse(ProblemKind::unsupported, "it is a zip archive without data.pkl, so torch.save did not write it");
  bool big_endian = false;
  for (const ZipMember& member : *members) {
    const std::string_view name = std::string_view(member.name).substr(member.name.find('/') + 1);
    if (name == "data.pkl") pickled = content_of(file, member);
    if (name == "byteorder") big_endian = text_of(content_of(file, member).value_or({})) == "big";
    if (name.starts_with("data/")) storages.emplace(name.substr(name.find('/') + 1), member);
  }
  if (!pickled) return pickled.error();
  Pickle pickle;
  Bytes bytes = *pickled;
  const auto root = pickle.read(bytes);
  const auto views = root ? find_torch_views(**root) : root.error();
  if (!views) return views.error();
  return arrays_of_views(*views, storages, path, big_endian);
}

// Five pickles: a magic number, a version, facts about the machine, the object, and the keys of the storages. Each
// storage follows, behind the count of its elements.
Result<std::vector<NamedArray>> read_torch_legacy(const InputFile& file, const FilePath& path) {
  Buffer start(std::min(file.size(), kMaxPickleSize));
  if (Outcome read = file.read_at(0, start); !read) return read;
  Bytes rest = start;
  Pickle pickle;
  std::array<const Pickle::Value*, 5> parts{};
  for (const Pickle::Value*& part : parts) {
    const auto root = pickle.read(rest);
    if (!root) return root.error();
    part = *root;
  }
  const auto views = find_torch_views(*parts[3]);
  if (!views) return views.error();
  std::unordered_map<std::string_view, std::uint64_t> widths;
  for (const TorchView& view : *views) widths.emplace(view.storage_key, view.storage_width);

  Storages storages;
  std::uint64_t offset = start.size() - rest.size();
  for (const Pickle::Value* key : parts[4]->items) {
    std::uint64_t count = 0;
    if (!widths.contains(key->text) || !file.read_at(offset, std::as_writable_bytes(std::span(&count, 1)))) break;
    offset += sizeof(count);
    if (count > (file.size() - offset) / widths[key->text]) break;
    offset += (storages[key->text] = {key->text, count * widths[key->text], true, offset}).size;
  }
  return arrays_of_views(*views, storages, path, /*big_endian=*/false);
}

enum class TorchForm { zip, legacy, other };

TorchForm form_of(const InputFile& file) {
  std::array<std::byte, kLegacyStart.size()> start{};
  if (!file.read_at(0, start)) return TorchForm::other;
  return starts_like_zip(start)           ? TorchForm::zip
         : text_of(start) == kLegacyStart ? TorchForm::legacy
                                          : TorchForm::other;
}

Claim read_torch_candidate(const Candidate& file) {
  if (file.name.ends_with(".bin")) {  // as in pytorch_model.bin
    const auto opened = InputFile::open(file.path->c_str());
    if (!opened || form_of(*opened) == TorchForm::other) return std::nullopt;
  } else if (!file.name.ends_with(".pt") && !file.name.ends_with(".pth")) {
    return std::nullopt;
  }
  return claim_arrays(file, FileKind::torch, read_torch_file(file.path));
}

}  // namespace

const Importer kTorchImporter{read_torch_candidate};

Result<std::vector<NamedArray>> read_torch_file(const FilePath& path) {
  const auto file = InputFile::open(path->c_str());
  if (!file) return file.error();
  const TorchForm form = form_of(*file);
  if (form == TorchForm::other) return refuse(ProblemKind::damaged, "it does not begin as a file of torch.save does");
  return form == TorchForm::zip ? read_torch_zip(*file, path) : read_torch_legacy(*file, path);
}

}  // namespace datadump::store
