// Lets a scheduler run one recorded task, and no other.
//
//   auto gate = Gate::from_arguments(simulation_arguments);
//   ...
//   const auto verdict = gate->admit({sequence, function, operation}, inputs);
//   if (!verdict) return verdict.error();
//   if (*verdict == Gate::Verdict::run) dispatch(task); else report_finished(task);
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "runtime/format/tdump_file.hpp"

namespace datadump::replay {

class Gate {
 public:
  enum class Verdict { run, skip };

  // Lets every task run.
  Gate() = default;
  Gate(tdump::TaskKey task, std::filesystem::path directory) : task_(task), directory_(std::move(directory)) {}

  // Reads `Model.replayTask:SEQ-FUNC-OP` and `Model.replayPath:DIRECTORY`; the last of each counts. Without a task
  // the gate is off. A malformed task, or one without a directory, is an error.
  static Result<Gate> from_arguments(std::span<const std::string> arguments);

  [[nodiscard]] bool is_on() const { return task_.has_value(); }

  // Call it before each dispatch, from any thread, with the memory of each input's raw tensor. Only the first dispatch
  // of the chosen task runs, and its recorded inputs are scattered into place first. If one of them is missing, has
  // two files, is short or is out of range, the failure names it and no memory is changed.
  Result<Verdict> admit(const tdump::TaskKey& task, std::span<const std::span<std::byte>> inputs);

 private:
  std::optional<tdump::TaskKey> task_;
  std::filesystem::path directory_;
  std::unique_ptr<std::atomic_flag> admitted_ = std::make_unique<std::atomic_flag>();
};

}  // namespace datadump::replay
