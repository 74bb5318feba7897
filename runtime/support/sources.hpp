// The files that a command has read. What it writes replaces none of them, and lets no one read who cannot read them
// all.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>

namespace datadump {

// Safe to use from any thread.
class Sources {
 public:
  // Those of this thread's SourceScope, or null. Each InputFile adds itself to them.
  static Sources* current();

  void add(const std::string& path, const struct stat& status);
  // For a file that is read in another way. One that is not there is ignored.
  void add(const std::string& path);

  [[nodiscard]] bool has(const struct stat& status) const;
  // 0777, less the permissions of the group or of others if a new file at `path` must not have them.
  [[nodiscard]] mode_t allowed_mode(const std::filesystem::path& path) const;

 private:
  // A file or a directory that keeps someone out.
  struct Gate {
    bool admits_group;
    bool admits_others;
    gid_t group;
    auto operator<=>(const Gate&) const = default;
  };

  // These expect `mutex_` to be held.
  void add_directories(std::filesystem::path directory);
  void add_gate(Gate gate, const std::string& directory);

  mutable std::mutex mutex_;
  std::set<std::pair<dev_t, ino_t>> files_;
  std::unordered_set<std::string> directories_;  // that have been looked at
  // An output inside the directory is behind that gate already. It is empty if no output can be.
  std::map<Gate, std::string> gates_;
  mutable std::optional<std::pair<std::filesystem::path, mode_t>> last_answer_;  // for a directory
};

// While it lives, what this thread and the threads of its parallel_for() read is gathered.
class SourceScope {
 public:
  // Into the Sources of the enclosing scope, or else into its own.
  SourceScope();
  explicit SourceScope(Sources* sources);
  SourceScope(const SourceScope&) = delete;
  SourceScope& operator=(const SourceScope&) = delete;
  ~SourceScope();

 private:
  Sources* const enclosing_;
  std::unique_ptr<Sources> own_;
};

// That of the current Sources, or 0777.
mode_t allowed_mode(const std::filesystem::path& path);

}  // namespace datadump
