// Files for tests.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runtime/support/bytes.hpp"

namespace datadump::test {

std::filesystem::path vectors();
// A file in the build directory.
std::string built(const std::string& relative_path);

Buffer read_file(const std::filesystem::path& path);
std::string read_text(const std::filesystem::path& path);
void write_text(const std::filesystem::path& path, const std::string& text);

// Sorted paths, relative to `root`, which need not exist. Links count as files, and marks of lost dumps do not.
std::vector<std::string> files_under(const std::filesystem::path& root);
std::vector<std::string> marks_under(const std::filesystem::path& root);
std::vector<std::string> directories_under(const std::filesystem::path& root);

// Works in a new, empty directory while it exists.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::string path_;
};

// In the vectors' JSON each character stands for one byte.
std::string from_latin1(const std::string& utf8);

}  // namespace datadump::test
