#pragma once

#include <functional>
#include <span>
#include <string>

#include "runtime/capture/file_system.hpp"
#include "runtime/capture/writing.hpp"
#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::capture {

// A file that gets its name only once it is whole. Until then it has one that readers skip, and it is
// removed with this object. Nothing is synced: this covers a killed process, not a power cut.
class PendingFile {
 public:
  PendingFile(FileSystem& files, std::string directory) : files_(files), directory_(std::move(directory)) {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  // Starts an empty file, making the directory if need be. Drops what an earlier call started.
  Outcome open();
  [[nodiscard]] bool has_made_directory() const { return has_made_directory_; }

  // Uses up `pieces`. Fails with datadump_address_invalid if the process cannot read one of them.
  Outcome append(std::span<iovec> pieces);
  Outcome append(Bytes bytes);

  // Adds a line to another file of the directory, in one piece, so that the lines of several writers do not mix.
  // It starts a line of its own even if the last one was cut short.
  Outcome append_beside(std::string_view name, std::string_view line);

  // Gives the file the first free one of name(0), name(1) and so on, and returns its path.
  Result<std::string> commit(const std::function<Result<std::string>(std::uint64_t clashes)>& name);

 private:
  int create();
  [[nodiscard]] std::string path_of(std::string_view name) const;
  void discard();
  Outcome write_failed(int result) const;

  FileSystem& files_;
  std::string directory_;
  std::string partial_path_;  // empty while there is no file
  int descriptor_ = -1;
  bool has_made_directory_ = false;
};

}  // namespace datadump::capture
