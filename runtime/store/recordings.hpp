// A job that is run again with the same dump_path leaves the old dumps beside the new. Only the newest recording is
// read, and processes that ran at the same time are kept apart. docs/inputs.md has the rules.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runtime/store/directories.hpp"

namespace datadump::store {

// Takes out the directories and the remarks of older recordings, and sets `from_us` and `process`. It returns a
// sentence on each thing that it did, to follow the run's path. `root` is the listing's.
std::vector<std::string> keep_newest_recording(const std::filesystem::path& root, std::vector<Directory>& directories,
                                               std::vector<Remark>& remarks);

}  // namespace datadump::store
