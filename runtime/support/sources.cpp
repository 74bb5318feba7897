#include "runtime/support/sources.hpp"

#include <unistd.h>

#include <utility>

namespace datadump {
namespace {

thread_local Sources* current_sources = nullptr;

// With a slash at the end, so that it begins the paths of all that it holds.
std::string real_directory(const std::filesystem::path& directory) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(directory / ".", ignored), ignored) / "";
}

gid_t group_of_new_file(std::filesystem::path directory) {
  struct stat status {};
  while (::stat(directory.c_str(), &status) != 0 && directory.has_relative_path()) directory = directory.parent_path();
  return (status.st_mode & S_ISGID) != 0 ? status.st_gid : ::getegid();
}

}  // namespace

Sources* Sources::current() { return current_sources; }

void Sources::add(const std::string& path) {
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) add(path, status);
}

void Sources::add(const std::string& path, const struct stat& status) {
  const std::lock_guard lock(mutex_);
  if (!files_.emplace(status.st_dev, status.st_ino).second) return;
  add_gate({(status.st_mode & S_IRGRP) != 0, (status.st_mode & S_IROTH) != 0, status.st_gid}, "");
  std::error_code error;
  const bool is_link = std::filesystem::is_symlink(path, error);
  const std::string target = is_link ? std::filesystem::canonical(path, error).native() : path;
  const std::string directory = target.substr(0, target.rfind('/') + 1);
  if (directories_.insert(directory + '.').second) add_directories(real_directory(directory));
}

void Sources::add_directories(std::filesystem::path directory) {
  for (; directories_.insert(directory).second; directory = directory.parent_path().parent_path() / "") {
    if (struct stat status{}; ::stat(directory.c_str(), &status) == 0)
      add_gate({(status.st_mode & S_IXGRP) != 0, (status.st_mode & S_IXOTH) != 0, status.st_gid}, directory);
  }
}

void Sources::add_gate(Gate gate, const std::string& directory) {
  if (gate.admits_group && gate.admits_others) return;
  last_answer_.reset();
  // To be behind two such gates, an output must be inside the inner one.
  std::string& known = gates_.try_emplace(gate, directory).first->second;
  if (!known.empty() && directory.starts_with(known)) {
    known = directory;
  } else if (directory.empty() || !known.starts_with(directory)) {
    known.clear();
  }
}

bool Sources::has(const struct stat& status) const {
  const std::lock_guard lock(mutex_);
  return files_.contains({status.st_dev, status.st_ino});
}

mode_t Sources::allowed_mode(const std::filesystem::path& path) const {
  const std::lock_guard lock(mutex_);
  if (last_answer_ && last_answer_->first == path.parent_path()) return last_answer_->second;
  const std::string directory = real_directory(path.parent_path());
  const gid_t group = group_of_new_file(directory);
  mode_t allowed = 0777;
  for (const auto& [gate, inside] : gates_) {
    if (!inside.empty() && directory.starts_with(inside)) continue;
    if (gate.group != group || !gate.admits_group) allowed &= ~mode_t{S_IRWXG};
    if (gate.group != group || !gate.admits_others) allowed &= ~mode_t{S_IRWXO};
  }
  last_answer_ = {path.parent_path(), allowed};
  return allowed;
}

SourceScope::SourceScope() : enclosing_(current_sources) {
  if (enclosing_ == nullptr) current_sources = (own_ = std::make_unique<Sources>()).get();
}

SourceScope::SourceScope(Sources* sources) : enclosing_(std::exchange(current_sources, sources)) {}

SourceScope::~SourceScope() { current_sources = enclosing_; }

mode_t allowed_mode(const std::filesystem::path& path) {
  return current_sources != nullptr ? current_sources->allowed_mode(path) : 0777;
}

}  // namespace datadump
