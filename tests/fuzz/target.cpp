#include "tests/fuzz/target.hpp"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/support/output_file.hpp"

namespace datadump::fuzz {
namespace fs = std::filesystem;

Target::Target(std::string own_name, std::vector<std::string> own_seeds, void (*own_run)(Bytes))
    : name(std::move(own_name)), seeds(std::move(own_seeds)), run(own_run) {
  all_targets().push_back(this);
}

std::vector<fs::path> Target::seed_files() const {
  std::vector<fs::path> files;
  for (const std::string& seed : seeds) {
    const fs::path path = fs::path(DATADUMP_SOURCE_ROOT) / "tests" / "vectors" / seed;
    if (fs::is_regular_file(path)) {
      files.push_back(path);
      continue;
    }
    for (const auto& entry : fs::recursive_directory_iterator(path)) {
      if (entry.is_regular_file()) files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

std::vector<const Target*>& all_targets() {
  static std::vector<const Target*> targets;
  return targets;
}

fs::path file_holding(Bytes input, const std::string& name) {
  static struct Directory {
    fs::path path = fs::temp_directory_path() / fmt::format("datadump-fuzz-{}", ::getpid());
    fs::path last_file;
    ~Directory() {
      std::error_code ignored;
      fs::remove_all(path, ignored);
    }
  } directory;
  if (!directory.last_file.empty()) fs::remove(directory.last_file);
  directory.last_file = directory.path / name;
  if (const Outcome written = write_whole_file(directory.last_file, input); !written) {
    throw std::runtime_error(written.reason());
  }
  return directory.last_file;
}

}  // namespace datadump::fuzz
