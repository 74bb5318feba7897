// A copy of a run that stops halfway must not pass for the run.
#pragma once

#include <filesystem>
#include <set>
#include <string_view>
#include <vector>

#include "runtime/support/outcome.hpp"

namespace datadump::store {

// The marks of a copy that is being written. They stay unless finish() is called, however the process ends.
class Unfinished {
 public:
  // Puts one into each of `directories`, which are those of models. A later copy with the same `identity` takes over
  // the marks that this one leaves.
  static Result<Unfinished> begin(const std::set<std::filesystem::path>& directories, std::string_view command,
                                  std::string_view identity = {});

  void finish() const { remove(marks_); }
  // For a copy that has written nothing.
  void withdraw() const { remove(new_marks_); }

 private:
  static void remove(const std::vector<std::filesystem::path>& marks);

  std::vector<std::filesystem::path> marks_;
  std::vector<std::filesystem::path> new_marks_;
};

}  // namespace datadump::store
