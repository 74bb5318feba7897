// Opens a run, whole or a few steps at a time.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "runtime/store/directories.hpp"
#include "runtime/store/run.hpp"

namespace datadump::store {

class RunReader {
 public:
  // Lists the files, and chooses the newest recording. It keeps a few hundred bytes for each file and each step.
  static Result<RunReader> open(const std::filesystem::path& path, const OpenOptions& options);

  // Of what is still to be read. For files, a guess.
  [[nodiscard]] Counts counts() const;
  [[nodiscard]] bool is_done() const { return next_ == directories_.size() && !outline_; }

  // The next directories, until they have that many tensors. The first part has what concerns the whole run.
  // A part may be without dumps. It fails only if memory runs out.
  Result<Run> read(std::size_t enough_tensors);

 private:
  RunReader() = default;

  void leave_out_other_steps(Run& run);
  void read_into(std::span<Directory> directories, Run& run);

  std::filesystem::path path_;
  std::filesystem::path root_;  // the listing's
  bool is_file_ = false;
  OpenOptions options_;
  std::optional<Index> index_;
  std::optional<Run> outline_;  // what concerns the whole run, until the first part takes it
  std::vector<Directory> directories_;
  std::size_t next_ = 0;
  bool has_dumps_of_a_tool_ = false;  // by the names; if not, only reading all tells which files are bystanders
  std::size_t unindexed_files_ = 0;
};

// Why a run has no dump.
Outcome nothing_found(const Run& run);

}  // namespace datadump::store
