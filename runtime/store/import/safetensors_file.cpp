// safetensors: the length of a JSON text, that text, and then the elements.
#include <algorithm>

#include <nlohmann/json.hpp>

#include "runtime/store/import/arrays.hpp"
#include "runtime/support/json_depth.hpp"
#include "runtime/support/refuse.hpp"
#include "schema/containers.hpp"

namespace datadump::store {
namespace {

constexpr std::uint64_t kMaxSafetensorsHeader = 100'000'000;  // the format's own limit

// Throws if a member is missing or of another type.
Tensor safetensor_of(const std::string& name, const nlohmann::json& entry, std::uint64_t start,
                     std::uint64_t file_size) {
  const auto label = entry.at("dtype").get<std::string>();
  const auto begin = entry.at("data_offsets").at(0).get<std::uint64_t>();
  const auto end = entry.at("data_offsets").at(1).get<std::uint64_t>();
  Tensor tensor;
  tensor.storage.offset = start + begin;
  const auto shape = entry.at("shape").get<Shape>();
  const auto* type = std::ranges::find(kSafetensorsTypeRows, label, &SafetensorsTypeRow::label);
  if (type == kSafetensorsTypeRows.end()) {
    tensor.set_problem(refuse(ProblemKind::unsupported, "{}: its type, {}, is not read", name, label));
  } else if (begin > end || end > file_size - start || shape.size() > kMaxRank ||
             byte_size(type->data_type, shape) != end - begin) {
    tensor.set_problem(refuse(ProblemKind::damaged, "{}: the file does not have the bytes of its shape", name));
  } else {
    tensor.data_type = type->data_type;
    tensor.geometry.shape = shape;
    tensor.size = end - begin;
  }
  return tensor;
}

Result<std::vector<NamedArray>> read_safetensors(const std::string& path) {
  auto file = InputFile::open(path.c_str());
  if (!file) return file.error();
  wire::SafetensorsFile framing{};
  if (Outcome read = file->read(std::as_writable_bytes(std::span(&framing, 1))); !read) return read;
  const std::uint64_t size = framing.header_size;
  if (size > file->remaining()) return refuse("its header claims {} bytes, but the file has {}", size, file->size());
  if (size > kMaxSafetensorsHeader)
    return refuse(ProblemKind::too_large, "its header has {} bytes; the limit is {}", size, kMaxSafetensorsHeader);
  const auto text = file->read_text(size);
  if (!text) return text.error();
  if (Outcome shallow = check_json_depth(*text); !shallow) return shallow;

  std::vector<NamedArray> arrays;
  try {
    for (const auto& [name, entry] : nlohmann::json::parse(*text).get<nlohmann::json::object_t>()) {
      if (name != "__metadata__")
        arrays.push_back({name, safetensor_of(name, entry, sizeof(framing) + size, file->size())});
    }
  } catch (const nlohmann::json::exception& error) {
    return refuse("its header is damaged: {}", error.what());
  }
  std::ranges::stable_sort(arrays, {}, [](const NamedArray& array) { return array.tensor.storage.offset; });
  return arrays;
}

Claim read_safetensors_file(const Candidate& file) {
  if (!file.name.ends_with(".safetensors")) return std::nullopt;
  return claim_arrays(file, FileKind::safetensors, read_safetensors(*file.path));
}

}  // namespace

const Importer kSafetensorsImporter{read_safetensors_file};

}  // namespace datadump::store
