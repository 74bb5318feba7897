// The files that MindSpore writes beside its dumps, about the graph and the settings. They are expected, and not read.
#include <algorithm>

#include "runtime/store/import/importer.hpp"
#include "runtime/store/listing.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

bool is_mindspores_rank(std::string_view word) {
  return consume_prefix(word, "rank_") && parse_number<std::uint32_t>(word);
}

bool is_mindspores_metadata(const ListedFile& file, const Listing& listing) {
  const std::string_view name = file.name();
  const std::string_view directory = listing.directories[file.directory];
  if (name.starts_with("ms_output_trace_code_graph_") || name.starts_with("ms_execution_order_graph_") ||
      name.starts_with("ms_global_execution_order_graph_") || directory.ends_with(".dump_metadata"))
    return true;
  // rank_<id>/<net>/<graph>/<step>/<type>.<name>.json
  if (!name.ends_with(".json") || std::ranges::count(name, '.') < 2 || name.find(".index.") != std::string_view::npos)
    return false;
  const std::string path = directory.empty() ? listing.root : listing.root / directory;
  const std::vector<std::string_view> words = split(path, '/');
  return words.size() >= 4 && is_mindspores_rank(words[words.size() - 4]) && parse_number<std::uint64_t>(words.back());
}

void hide_mindspores_metadata(Listing& listing) {
  if (listing.is_file) return;
  std::erase_if(listing.files, [&](const ListedFile& file) { return is_mindspores_metadata(file, listing); });
}

}  // namespace

const Importer kMindsporeMetadataImporter{nullptr, nullptr, hide_mindspores_metadata};

}  // namespace datadump::store
