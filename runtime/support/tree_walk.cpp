#include "runtime/support/tree_walk.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"

namespace datadump {
namespace {

enum class EntryType { file, directory, link_to_directory };

// Most file systems give the type with the name. What cannot be looked at, such as a broken link, counts as a file.
EntryType type_of_entry(int directory, const dirent& entry) {
  if (entry.d_type == DT_DIR) return EntryType::directory;
  if (entry.d_type != DT_UNKNOWN && entry.d_type != DT_LNK) return EntryType::file;
  const auto is_directory = [&](int flags) {
    struct stat status {};
    return ::fstatat(directory, entry.d_name, &status, flags) == 0 && S_ISDIR(status.st_mode);
  };
  if (!is_directory(0)) return EntryType::file;
  return is_directory(AT_SYMLINK_NOFOLLOW) ? EntryType::directory : EntryType::link_to_directory;
}

class TreeWalk {
 public:
  TreeWalk(const WalkOptions& options, const std::function<void(WalkedDirectory&)>& visit)
      : options_(options), visit_(visit) {}

  void enter(const std::string& path) {
    std::vector<std::string> to_enter;
    if (auto directory = read_directory(path, to_enter)) visit_(*directory);
    if (!options_.recursive) return;
    std::ranges::sort(to_enter, naturally_less);
    for (const std::string& child : to_enter) enter(child);
  }

  // Links come last, so that a directory is visited under its own path if it has one in the tree.
  void enter_links() {
    while (!links_.empty()) {
      std::ranges::sort(links_, naturally_less);
      for (const std::string& link : std::exchange(links_, {})) enter(link);
    }
  }

 private:
  struct Close {
    void operator()(DIR* stream) const { ::closedir(stream); }
  };

  // Nothing for a directory that has been visited.
  std::optional<WalkedDirectory> read_directory(const std::string& path, std::vector<std::string>& to_enter) {
    WalkedDirectory directory{.prefix = path.ends_with('/') ? path : path + '/'};
    const std::unique_ptr<DIR, Close> stream(::opendir(path.c_str()));
    struct stat status {};
    if (!stream || ::fstat(::dirfd(stream.get()), &status) != 0) {
      directory.outcome = read_failure(errno, path);
      return directory;
    }
    if (options_.follow_links && !visited_.emplace(status.st_dev, status.st_ino).second) return std::nullopt;

    for (const dirent* entry = nullptr; errno = 0, (entry = ::readdir(stream.get())) != nullptr;) {
      const std::string_view name = entry->d_name;
      if (name == "." || name == ".." || (options_.skip != nullptr && options_.skip(name))) continue;
      std::string whole;
      whole.reserve(directory.prefix.size() + name.size());
      whole.append(directory.prefix).append(name);
      const EntryType type = type_of_entry(::dirfd(stream.get()), *entry);
      if (type == EntryType::file) {
        directory.files.push_back(std::move(whole));
      } else if (type == EntryType::directory) {
        to_enter.push_back(std::move(whole));
      } else if (options_.follow_links && options_.recursive) {
        links_.push_back(std::move(whole));
      }
    }
    if (errno != 0) directory.outcome = read_failure(errno, path);
    return directory;
  }

  const WalkOptions& options_;
  const std::function<void(WalkedDirectory&)>& visit_;
  std::set<std::pair<dev_t, ino_t>> visited_;
  std::vector<std::string> links_;
};

}  // namespace

void walk_tree(const std::filesystem::path& root, const WalkOptions& options,
               const std::function<void(WalkedDirectory&)>& visit) {
  TreeWalk walk(options, visit);
  walk.enter(root.native());
  walk.enter_links();
}

std::vector<std::string> find_files(const std::filesystem::path& root, const WalkOptions& options,
                                    const std::function<void(const Outcome&)>& failed) {
  std::vector<std::string> files;
  walk_tree(root, options, [&](WalkedDirectory& directory) {
    std::ranges::move(directory.files, std::back_inserter(files));
    if (!directory.outcome) failed(directory.outcome);
  });
  std::ranges::sort(files, naturally_less);
  return files;
}

}  // namespace datadump
