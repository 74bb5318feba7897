// Remembers recent launches, so that the one that faults can be dumped and logged.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/executor/writer.hpp"

namespace datadump::executor {

// All but the contents of tensors and workspaces, which are read when the task has failed.
struct LaunchRecord {
  std::shared_ptr<const Operator> op;
  TaskKey task;
  std::vector<capture::Tensor> tensors;
  std::vector<std::optional<std::uint32_t>> argument_of_tensor;
  std::vector<Region> workspaces;
  std::uint32_t block_dim = 0;
  std::uint32_t tiling_key = 0;
  Buffer tiling_data;
  Buffer arguments;

  [[nodiscard]] std::size_t footprint() const;
};

// Safe to use from any thread.
class LaunchHistory {
 public:
  // The oldest launches are forgotten to stay within `max_bytes`. The newest stays, whatever it needs.
  explicit LaunchHistory(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  // One record for each slice.
  Outcome add(const std::shared_ptr<const Operator>& op, TaskKey task, const Launch& launch);
  // The task of a static subgraph, which is launched unseen and so is never forgotten.
  void add_static(std::shared_ptr<const Operator> op);
  // For when launches go unrecorded: an old one must not be taken for a later one with the same ids.
  void forget_recent();

  // The newest, because task ids wrap around. A key without a thread matches any.
  [[nodiscard]] std::optional<LaunchRecord> find(TaskKey task) const;

 private:
  const std::size_t max_bytes_;
  mutable std::mutex mutex_;
  std::deque<LaunchRecord> recent_;
  std::size_t bytes_ = 0;
  std::vector<std::shared_ptr<const Operator>> static_ops_;
};

// Logs the lines that Ascend's analysis tools search for, and writes the file. Returns its path.
std::optional<std::string> dump_fault(const Fault& fault, std::optional<LaunchRecord> record,
                                      const ExceptionScene& scene, std::uint32_t device_id, Writer& writer);

}  // namespace datadump::executor
