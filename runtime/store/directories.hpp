// What a tree holds, directory by directory, before any dump is read.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/import/packs.hpp"
#include "runtime/store/index.hpp"

namespace datadump::store {

struct UnreadFile : ListedFile {
  IndexEntry entry;
};

struct Directory {
  std::string path;  // relative to the root
  std::vector<UnreadFile> files = {};
  std::vector<PackedRecords> packs = {};
  std::uint64_t from_us = 0;  // what it has from before this time is of an older recording
  std::uint32_t process = 0;  // from 1, if other processes dumped the same steps under the same names

  [[nodiscard]] Period period() const;
  // For files, a guess.
  [[nodiscard]] Counts counts() const;
};

// Takes the files, the packs and the stop notes out of the listing. The result is in the order of a walk through the
// tree. `index` may be null.
std::vector<Directory> take_directories(Listing& listing, const Index* index, CanSkip can_skip,
                                        std::vector<Remark>& remarks);

}  // namespace datadump::store
