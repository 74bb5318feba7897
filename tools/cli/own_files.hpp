#pragma once

#include <filesystem>

namespace datadump::cli {

// A file that came with this program: below the library directory beside it, or below the top of its build directory.
// No search path is used. On an Ascend host that would find CANN's own plugin.
inline std::filesystem::path own_file(const std::filesystem::path& installed, const std::filesystem::path& built) {
  const std::filesystem::path here = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const bool is_in_build = here.filename() == "cli";
  return is_in_build ? here.parent_path().parent_path() / built : here.parent_path() / DATADUMP_LIBDIR / installed;
}

}  // namespace datadump::cli
