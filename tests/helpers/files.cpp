#include "tests/helpers/files.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <stdexcept>

#include "runtime/format/mark.hpp"

namespace datadump::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> paths_under(const fs::path& root, bool directories) {
  std::vector<std::string> paths;
  if (!exists(root)) return paths;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (is_directory(entry.symlink_status()) == directories) paths.push_back(entry.path().lexically_relative(root));
  }
  std::ranges::sort(paths);
  return paths;
}

bool is_path_of_mark(const std::string& path) { return is_mark(fs::path(path).filename().native()); }

}  // namespace

fs::path vectors() { return fs::path(DATADUMP_SOURCE_ROOT) / "tests" / "vectors"; }
std::string built(const std::string& relative_path) { return fs::path(DATADUMP_BUILD_ROOT) / relative_path; }

Buffer read_file(const fs::path& path) {
  Buffer bytes(file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

std::string read_text(const fs::path& path) { return std::string(text_of(read_file(path))); }
void write_text(const fs::path& path, const std::string& text) { std::ofstream(path, std::ios::binary) << text; }

std::vector<std::string> files_under(const fs::path& root) {
  std::vector<std::string> paths = paths_under(root, false);
  std::erase_if(paths, is_path_of_mark);
  return paths;
}

std::vector<std::string> marks_under(const fs::path& root) {
  std::vector<std::string> paths = paths_under(root, false);
  std::erase_if(paths, std::not_fn(is_path_of_mark));
  return paths;
}

std::vector<std::string> directories_under(const fs::path& root) { return paths_under(root, true); }

ScratchDirectory::ScratchDirectory() : path_(fs::temp_directory_path() / "datadump-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  fs::current_path(path_);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::current_path(previous_, ignored);
  fs::remove_all(path_, ignored);
}

std::string from_latin1(const std::string& utf8) {
  std::string bytes;
  for (std::size_t i = 0; i < utf8.size(); ++i) {
    const auto lead = static_cast<unsigned char>(utf8[i]);
    bytes += static_cast<char>(lead < 0x80 ? lead : (lead << 6) | (utf8[++i] & 0x3F));
  }
  return bytes;
}

}  // namespace datadump::test
