#include "runtime/store/listing.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <span>

#include "runtime/format/file_name.hpp"
#include "runtime/format/mapping_csv.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

class Walk {
 public:
  explicit Walk(Listing& listing) : listing_(listing) {}

  // `path` is empty, or ends in a slash.
  void enter(const std::string& path) {
    std::vector<std::string> children = read_directory(path);
    std::ranges::sort(children, naturally_less);
    for (const std::string& child : children) enter(path + child + '/');
  }

  // For the files from number `first` on, which are those of the directory at `path`.
  void apply_mapping(const std::string& path, std::size_t first) {
    const std::string mapping_path = path + std::string(kMappingFileName);
    const auto text = read_whole_file(mapping_path, kMaxMappingSize);
    if (!text) return listing_.errors.push_back(text.error().in(mapping_path).reason());
    const auto names = parse_mapping(*text);
    for (ListedFile& file : std::span(listing_.files).subspan(first)) {
      const auto found = names.find(std::string(file.name()));
      if (found != names.end()) file.mapped_name = found->second;
    }
  }

 private:
  struct Close {
    void operator()(DIR* directory) const { ::closedir(directory); }
  };

  // Lists the files, and returns the names of the directories.
  std::vector<std::string> read_directory(const std::string& path) {
    std::vector<std::string> children;
    const std::unique_ptr<DIR, Close> directory(::opendir(path.c_str()));
    struct stat status {};
    if (!directory || ::fstat(::dirfd(directory.get()), &status) != 0) {
      listing_.errors.push_back(fmt::format("{}: {}", path, errno_text(errno)));
      return children;
    }
    if (!entered_.emplace(status.st_dev, status.st_ino).second) return children;

    std::string_view relative = std::string_view(path).substr(listing_.root_size);
    consume_suffix(relative, "/");
    listing_.directories.emplace_back(relative);
    const std::size_t first = listing_.files.size();
    bool has_mapping = false;
    for (const dirent* entry = nullptr; errno = 0, (entry = ::readdir(directory.get())) != nullptr;) {
      const std::string_view name = entry->d_name;
      if (name == "." || name == ".." || (name.starts_with(".datadump-") && !is_partial_file_name(name))) continue;
      const bool must_look = entry->d_type == DT_UNKNOWN || entry->d_type == DT_LNK;
      if (must_look ? ::fstatat(::dirfd(directory.get()), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode)
                    : entry->d_type == DT_DIR) {
        children.emplace_back(name);
      } else if (name == kMappingFileName) {
        has_mapping = true;
      } else {
        std::string whole;
        whole.reserve(path.size() + name.size());
        whole.append(path).append(name);
        listing_.files.push_back(
            {std::make_shared<const std::string>(std::move(whole)), listing_.directories.size() - 1, {}});
      }
    }
    if (errno != 0) listing_.errors.push_back(fmt::format("{}: {}", path, errno_text(errno)));
    if (has_mapping) apply_mapping(path, first);
    return children;
  }

  Listing& listing_;
  std::set<std::pair<dev_t, ino_t>> entered_;
};

}  // namespace

std::string_view ListedFile::name() const {
  return mapped_name.empty() ? std::string_view(*path).substr(path->rfind('/') + 1) : mapped_name;
}

Result<Listing> list_files(const std::filesystem::path& path) {
  std::error_code error;
  const bool is_directory = std::filesystem::is_directory(std::filesystem::status(path, error));
  if (error) return read_failure(error.value(), path.native()).in(path.native());

  Listing listing;
  listing.is_file = !is_directory;
  const std::string root = is_directory ? (path / "").native() : path.native().substr(0, path.native().rfind('/') + 1);
  listing.root = std::filesystem::canonical(root + '.', error);
  listing.root_size = root.size();
  Walk walk(listing);
  if (is_directory) {
    walk.enter(root);
  } else {
    listing.directories.emplace_back();
    listing.files.push_back({std::make_shared<const std::string>(path), 0, {}});
    if (std::filesystem::exists(root + std::string(kMappingFileName), error)) walk.apply_mapping(root, 0);
  }
  return listing;
}

}  // namespace datadump::store
