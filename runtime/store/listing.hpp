// The files under a path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::store {

struct ListedFile {
  FilePath path;              // begins as the user's did
  std::size_t directory = 0;  // in Listing::directories
  std::string mapped_name;    // from mapping.csv, if it has a row for this file

  // The name that the file has or, if that was too long, was meant to have.
  [[nodiscard]] std::string_view name() const;
};

struct Listing {
  bool is_file = false;
  std::filesystem::path root;            // the directory, or that of the file; absolute
  std::size_t root_size = 0;             // how much of each file's path names the root
  std::vector<std::string> directories;  // relative to the root, in natural order
  std::vector<ListedFile> files;         // directory by directory
  std::vector<ListedFile> marks;         // also those beside a step or a pack, if that is the root
  std::vector<std::string> errors;       // what could not be listed

  [[nodiscard]] std::string_view relative_path(const ListedFile& file) const {
    return std::string_view(*file.path).substr(root_size);
  }
};

// Follows links, but enters no directory twice. Leaves out mapping.csv, and the files that our own commands keep.
Result<Listing> list_files(const std::filesystem::path& path);

}  // namespace datadump::store
