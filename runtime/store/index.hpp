// The index of a tree: the heads and statistics of its files, in one file of its own. It only ever saves time,
// since an entry is used only while its file has not changed.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/store/listing.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/support/parallel.hpp"

namespace datadump::store {

namespace fb {
struct File;
}

// What the index has on one file. It is valid as long as the Index.
class IndexEntry {
 public:
  explicit IndexEntry(const fb::File* table = nullptr) : table_(table) {}
  explicit operator bool() const { return table_ != nullptr; }

  // What read_dumps() would give, with statistics.
  [[nodiscard]] std::vector<Dump> dumps(const ListedFile& file) const;

  struct Glance {
    std::uint64_t time_us;
    std::size_t inputs, outputs;
  };
  // For a file that is one run of an operator, with operands that can all be skipped. It allocates nothing.
  [[nodiscard]] std::optional<Glance> glance(CanSkip can_skip) const;

 private:
  const fb::File* table_;
};

class Index {
 public:
  // Nothing if `root` has no index. Fails, naming the file, if it has one that is damaged or of another version.
  static Result<std::optional<Index>> open(const std::filesystem::path& root);

  // One for each file. It is empty for a file that is not in the index, or has changed.
  [[nodiscard]] std::vector<IndexEntry> current_entries(const Listing& listing) const;

 private:
  struct Content;
  std::shared_ptr<Content> content_;
};

// Whether a file holds dumps and has no problem. Other files are read each time, so that they are reported each time.
bool can_be_indexed(const std::vector<Dump>& dumps_of_file);

struct IndexSummary {
  std::filesystem::path path;
  std::size_t files = 0;
  std::size_t reused_files = 0;  // taken over from the earlier index
  std::size_t tensors = 0;
  std::vector<std::string> errors;  // of the files that were left out
};

// Writes it into `root`, or into the user's cache directory if that cannot be done.
Result<IndexSummary> write_index(const std::filesystem::path& root, const Progress& progress = nullptr);

}  // namespace datadump::store
