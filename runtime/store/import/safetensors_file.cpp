#include "runtime/store/import/safetensors_file.hpp"

#include <algorithm>
#include <map>

#include <nlohmann/json.hpp>

#include "runtime/store/import/recoding.hpp"
#include "runtime/support/json_depth.hpp"
#include "runtime/support/refuse.hpp"
#include "schema/containers.hpp"

namespace datadump::store {
namespace {

constexpr std::uint64_t kMaxSafetensorsHeader = 100'000'000;  // the format's own limit

// Both throw if a member is missing or of another type.
const FnuzTypeRow* fnuz_type_of(const nlohmann::json& entry) {
  const auto* row =
      std::ranges::find(kFnuzTypeRows, entry.at("dtype").get<std::string>(), &FnuzTypeRow::safetensors_label);
  return row != kFnuzTypeRows.end() ? row : nullptr;
}

// With bytes in place of fnuz floats.
Tensor safetensor_of(const std::string& name, const nlohmann::json& entry, std::uint64_t start,
                     std::uint64_t file_size) {
  const auto own_label = entry.at("dtype").get<std::string>();
  const std::string_view label = fnuz_type_of(entry) != nullptr ? describe(SafetensorsType::uint8)->label : own_label;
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

Claim read_safetensors_file(const Candidate& file) {
  if (!file.name.ends_with(".safetensors")) return std::nullopt;
  return claim_arrays(file, FileKind::safetensors, read_safetensors(file.path));
}

}  // namespace

const Importer kSafetensorsImporter{read_safetensors_file};

Result<std::vector<NamedArray>> read_safetensors(const FilePath& path) {
  auto file = InputFile::open(path->c_str());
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

  std::multimap<std::uint64_t, NamedArray> by_offset;
  try {
    for (const auto& [name, entry] : nlohmann::json::parse(*text).get<nlohmann::json::object_t>()) {
      if (name == "__metadata__") continue;
      Tensor tensor = safetensor_of(name, entry, sizeof(framing) + size, file->size());
      const std::uint64_t offset = tensor.storage.offset;
      if (const FnuzTypeRow* fnuz = fnuz_type_of(entry); fnuz != nullptr && tensor.problem.empty())
        tensor = widen_fnuz(std::move(tensor), path, *fnuz);
      by_offset.emplace(offset, NamedArray{name, std::move(tensor)});
    }
  } catch (const nlohmann::json::exception& error) {
    return refuse("its header is damaged: {}", error.what());
  }
  std::vector<NamedArray> arrays;
  arrays.reserve(by_offset.size());
  for (auto& [offset, array] : by_offset) arrays.push_back(std::move(array));
  return arrays;
}

}  // namespace datadump::store
