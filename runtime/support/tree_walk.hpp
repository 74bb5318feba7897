// Lists a directory, and those below it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/support/outcome.hpp"

namespace datadump {

struct WalkOptions {
  bool recursive = true;
  // Whether links to directories are entered. They then come after all others, and no directory is visited twice.
  bool follow_links = false;
  // A file or directory with such a name is left out.
  bool (*skip)(std::string_view name) = nullptr;
};

// All paths begin as the root of the walk does.
struct WalkedDirectory {
  std::string prefix = {};              // its path, with a slash at the end
  std::vector<std::string> files = {};  // paths of all but directories and links to them, in the system's order
  // Why the list is empty or incomplete. The reason does not repeat the path.
  Outcome outcome = {};
};

// Visits each directory, also one that cannot be read, and then those in it in natural order. `visit` may take the
// `files`.
void walk_tree(const std::filesystem::path& root, const WalkOptions& options,
               const std::function<void(WalkedDirectory&)>& visit);

// The paths of all files, in natural order. `failed` gets the outcome of each directory that cannot be read.
std::vector<std::string> find_files(const std::filesystem::path& root, const WalkOptions& options,
                                    const std::function<void(const Outcome&)>& failed);

}  // namespace datadump
