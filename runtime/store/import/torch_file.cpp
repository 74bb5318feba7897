#include "runtime/store/import/torch_file.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "runtime/store/import/recoding.hpp"
#include "runtime/store/import/torch_views.hpp"
#include "runtime/store/import/zip_archive.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/layout.hpp"

namespace datadump::store {
namespace {

constexpr std::uint64_t kMaxPickleSize = std::uint64_t{256} << 20;
constexpr std::uint64_t kMaxViewSize = std::uint64_t{1} << 40;  // a stride of 0 gives any number of elements

struct TorchStorage {
  std::uint64_t size;
  Storage bytes;  // its views share the checksum, so it is verified once
};
using Storages = std::unordered_map<std::string, TorchStorage>;  // by key

// With bytes in place of the elements of a type that is to be recoded.
Result<Tensor> stored_tensor(const TorchView& view, const Storages& storages) {
  const auto found = storages.find(view.storage_key);
  if (found == storages.end()) return refuse(ProblemKind::damaged, "its storage is missing");
  const TorchStorage& storage = found->second;
  const DataType type = view.data_type == DataType::float4_e2m1 ? DataType::uint8 : view.data_type;
  const auto size = byte_size(type, view.shape);
  if (size.value_or(UINT64_MAX) > kMaxViewSize)
    return refuse(ProblemKind::too_large, "its shape is above the limit of 1 TiB");

  Tensor tensor{.data_type = type, .size = *size};
  tensor.geometry.shape = view.shape;
  if (*size == 0) return tensor;
  const std::uint64_t width = *describe(type)->bits / 8;
  ddgen::Exact last = ddgen::exact(view.offset);
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis)
    last += ddgen::exact(view.shape[axis] - 1) * view.strides[axis];
  if ((last + 1) * width > storage.size) return refuse(ProblemKind::damaged, "it reaches past the end of its storage");

  tensor.storage = storage.bytes;
  tensor.storage.offset += view.offset * width;
  if (!Layout::strided(view.shape, view.strides).is_row_major()) tensor.storage.strides = view.strides;
  return tensor;
}

Result<Tensor> tensor_of_view(const TorchView& view, const Storages& storages, const FilePath& path) {
  if (!view.problem) return view.problem;
  if (view.in_pickle && view.in_pickle->problem.empty()) return *view.in_pickle;
  if (view.in_pickle) return refuse(view.in_pickle->problem_kind, "{}", view.in_pickle->problem);
  auto tensor = stored_tensor(view, storages);
  if (tensor && view.fnuz != nullptr) return widen_fnuz(std::move(*tensor), path, *view.fnuz);
  if (tensor && view.data_type == DataType::float4_e2m1) return split_float4_pairs(std::move(*tensor), path);
  return tensor;
}

void add_arrays(const std::vector<TorchView>& views, const Storages& storages, const FilePath& path,
                std::vector<NamedArray>& arrays) {
  for (const TorchView& view : views) {
    auto tensor = tensor_of_view(view, storages, path);
    arrays.push_back({view.name, tensor ? std::move(*tensor) : Tensor()});
    if (!tensor) arrays.back().tensor.set_problem(view.name.empty() ? tensor.error() : tensor.error().in(view.name));
  }
}

class TorchArchive {
 public:
  TorchArchive(const InputFile& file, const FilePath& path, std::vector<ZipMember> members)
      : file_(file), path_(path), members_(std::move(members)) {
    // torch.save can be told to compute no CRC, and then writes 0 for each.
    if (std::ranges::any_of(members_, [](const ZipMember& member) { return member.crc != 0U; })) return;
    for (ZipMember& member : members_) member.crc.reset();
  }

  [[nodiscard]] Result<std::vector<NamedArray>> read() const {
    const ZipMember* object = find("data.pkl");
    if (object == nullptr)
      return refuse(ProblemKind::unsupported, "it is a zip archive without data.pkl, so torch.save did not write it");
    const ZipMember* order = find("byteorder");
    const auto order_text = order != nullptr ? content_of(*order) : Buffer();
    if (!order_text) return order_text.error();
    const bool big_endian = text_of(*order_text) == "big";

    std::vector<NamedArray> arrays;
    Outcome added = add_pickle(*object, "data/", "", big_endian, arrays);
    if (const ZipMember* constants = find("constants.pkl"); added && constants != nullptr)  // of TorchScript
      added = add_pickle(*constants, "constants/", "constants", big_endian, arrays);
    if (!added) return added;
    return arrays;
  }

 private:
  // All members are in one directory, of any name.
  static std::string_view name_of(const ZipMember& member) {
    return std::string_view(member.name).substr(member.name.find('/') + 1);
  }

  [[nodiscard]] const ZipMember* find(std::string_view name) const {
    const auto found = std::ranges::find(members_, name, name_of);
    return found != members_.end() ? &*found : nullptr;
  }

  [[nodiscard]] Result<Buffer> content_of(const ZipMember& member) const {
    if (member.size > kMaxPickleSize)
      return refuse(ProblemKind::too_large, "{} has more than {} bytes", member.name, kMaxPickleSize);
    if (!member.is_stored) return read_zip_member(*path_, member);
    Buffer bytes(member.size);
    if (Outcome read = file_.read_at(member.offset, bytes); !read) return read;
    if (member.crc && *member.crc != crc_of(bytes)) return wrong_crc(member.name);
    return bytes;
  }

  Outcome add_pickle(const ZipMember& pickled, std::string_view directory, const std::string& name, bool big_endian,
                     std::vector<NamedArray>& arrays) const {
    const auto content = content_of(pickled);
    if (!content) return content.error();
    Pickle pickle;
    Bytes bytes = *content;
    const auto root = pickle.read(bytes);
    const auto views = root ? find_torch_views(**root, name) : root.error();
    if (!views) return views.error();
    Storages storages;
    for (const ZipMember& member : members_) {
      std::string_view key = name_of(member);
      if (!consume_prefix(key, directory)) continue;
      TorchStorage storage{member.size, storage_of_member(path_, member)};
      storage.bytes.big_endian = big_endian;
      storages.emplace(key, std::move(storage));
    }
    add_arrays(*views, storages, path_, arrays);
    return {};
  }

  const InputFile& file_;
  const FilePath& path_;
  std::vector<ZipMember> members_;
};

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
    offset += (storages[key->text] = {count * widths[key->text], {.offset = offset}}).size;
  }
  std::vector<NamedArray> arrays;
  add_arrays(*views, storages, path, arrays);
  return arrays;
}

enum class TorchForm { zip, legacy, too_short, other };

TorchForm form_of(const InputFile& file) {
  std::array<std::byte, 32> start{};
  if (!file.read_at(0, start)) return TorchForm::too_short;
  if (starts_like_zip(start)) return TorchForm::zip;
  // What comes before the magic number depends on the protocol.
  const auto has = [&](std::string_view magic) { return text_of(start).find(magic) != std::string_view::npos; };
  const bool is_legacy = has(kTorchLegacyMagic) || has(text_of(std::as_bytes(std::span(&kTorchLegacyMagicLow, 1))));
  return is_legacy ? TorchForm::legacy : TorchForm::other;
}

Claim read_torch_candidate(const Candidate& file) {
  const auto is_named = [&](std::string_view suffix) { return file.name.ends_with(suffix); };
  if (!is_named(".pt") && !is_named(".pth")) {
    // Other programs use these too. A short .bin is a small array, but a short checkpoint is a damaged one.
    const bool is_checkpoint = is_named(".ckpt") || is_named(".pth.tar") || is_named(".pt.tar");
    if (!is_checkpoint && !is_named(".bin")) return std::nullopt;
    const auto opened = InputFile::open(file.path->c_str());
    const TorchForm form = opened ? form_of(*opened) : TorchForm::too_short;
    if (form == TorchForm::other || (form == TorchForm::too_short && !is_checkpoint)) return std::nullopt;
  }
  return claim_arrays(file, FileKind::torch, read_torch_file(file.path));
}

}  // namespace

const Importer kTorchImporter{read_torch_candidate};

Result<std::vector<NamedArray>> read_torch_file(const FilePath& path) {
  const auto file = InputFile::open(path->c_str());
  if (!file) return file.error();
  const TorchForm form = form_of(*file);
  if (form == TorchForm::legacy) return unless_out_of_memory([&] { return read_torch_legacy(*file, path); });
  if (form != TorchForm::zip) return refuse(ProblemKind::damaged, "it does not begin as a file of torch.save does");
  return unless_out_of_memory([&] {
    auto members = list_zip(*path);
    return members ? TorchArchive(*file, path, std::move(*members)).read() : members.error();
  });
}

}  // namespace datadump::store
