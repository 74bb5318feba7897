// The index of a checkpoint that is split into shards, such as model.safetensors.index.json. Its `weight_map` names the
// file of each tensor. The checkpoint is read as one file, so it does not matter how it was split.
#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include <nlohmann/json.hpp>

#include "runtime/store/import/safetensors_file.hpp"
#include "runtime/store/import/torch_file.hpp"
#include "runtime/store/listing.hpp"
#include "runtime/support/json_depth.hpp"
#include "runtime/support/text.hpp"
#include "runtime/support/utf8.hpp"

namespace datadump::store {
namespace {

constexpr std::uint64_t kMaxShardIndexSize = 100'000'000;

// The names of the tensors of each shard, by the shard's path.
using Shards = std::map<std::string, std::set<std::string>>;

// A variant has its name after the word index, as in model.safetensors.index.fp16.json.
std::optional<FileKind> kind_of_shards(std::string_view index_name) {
  if (!index_name.ends_with(".json") || index_name.starts_with("._")) return std::nullopt;
  if (index_name.find(".safetensors.index.") != std::string_view::npos) return FileKind::safetensors;
  return index_name.find(".bin.index.") != std::string_view::npos ? std::optional(FileKind::torch) : std::nullopt;
}

Result<Shards> parse_shard_index(std::string_view text, const std::string& directory) {
  if (Outcome shallow = check_json_depth(text); !shallow) return shallow;
  Shards shards;
  try {
    const nlohmann::json index = nlohmann::json::parse(text);
    for (const auto& [tensor, value] : index.at("weight_map").get_ref<const nlohmann::json::object_t&>()) {
      const std::filesystem::path shard = std::filesystem::path(value.get<std::string>()).lexically_normal();
      if (shard.empty() || shard.is_absolute() || *shard.begin() == "..")
        return refuse("the shard of {}, '{}', is not in the directory of the index", tensor, shard.native());
      shards[directory + shard.native()].insert(tensor);
    }
  } catch (const nlohmann::json::exception& error) {
    return refuse("it is not an index of shards: {:.300}", error.what());
  }
  if (shards.empty()) return refuse("its weight_map is empty");
  return shards;
}

Result<Shards> read_shard_index(const std::string& path) {
  return unless_out_of_memory([&] {
    const auto bytes = read_whole_file(path, kMaxShardIndexSize);
    const auto text = bytes ? utf8_text(*bytes) : bytes.error();
    return text ? parse_shard_index(*text, path.substr(0, path.rfind('/') + 1)) : text.error();
  });
}

// Each tensor that the index lists gives an array, with a problem if the shard does not have it. Others are read too.
void add_shard(const FilePath& path, const std::set<std::string>& listed, const std::set<std::string_view>& all_listed,
               std::vector<NamedArray>& arrays) {
  auto read = unless_out_of_memory(
      [&] { return path->ends_with(".safetensors") ? read_safetensors(path) : read_torch_file(path); });
  std::set<std::string> lacking = listed;
  for (NamedArray& array : read ? std::span(*read) : std::span<NamedArray>()) {
    if (lacking.erase(array.name) == 0 &&
        all_listed.contains(array.name))  // a copy, which must not be taken for the one listed
      array.name = fmt::format("{}/{}", std::filesystem::path(*path).stem().native(), array.name);
    array.tensor.storage.file = path;
    arrays.push_back(std::move(array));
  }
  const Outcome problem = read ? refuse("the index lists it in this shard, which lacks it") : read.error();
  for (const std::string& name : lacking) {
    Tensor& tensor = arrays.emplace_back(NamedArray{name, {}}).tensor;
    tensor.storage.file = path;
    tensor.set_problem(problem.in(name).of_file(*path));
  }
}

Claim read_sharded_checkpoint(const Candidate& file) {
  const auto kind = kind_of_shards(file.name);
  if (!kind) return std::nullopt;
  const auto shards = read_shard_index(*file.path);
  if (!shards) return claim_arrays(file, *kind, shards.error());
  std::set<std::string_view> all_listed;
  for (const auto& [path, listed] : *shards) all_listed.insert(listed.begin(), listed.end());
  std::vector<NamedArray> arrays;
  for (const auto& [path, listed] : *shards)
    add_shard(std::make_shared<const std::string>(path), listed, all_listed, arrays);
  return claim_arrays(file, *kind, std::move(arrays));
}

// The shards of an index that cannot be read stay, and are read one by one.
void hide_shards(Listing& listing) {
  std::unordered_set<std::string> paths;
  for (const ListedFile& file : listing.files) {
    if (!kind_of_shards(file.name())) continue;
    for (const auto& [path, listed] : read_shard_index(*file.path).value_or({})) paths.insert(path);
  }
  if (paths.empty()) return;
  std::erase_if(listing.files,
                [&](const ListedFile& file) { return paths.contains(*file.path) && !kind_of_shards(file.name()); });
}

}  // namespace

const Importer kShardIndexImporter{read_sharded_checkpoint, nullptr, hide_shards};

}  // namespace datadump::store
