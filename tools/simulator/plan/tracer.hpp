// Records the run of a plan as an operation trace. docs/trace.md says what stands for what.
#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/kernel/trace/emitter.hpp"
#include "runtime/support/output_file.hpp"
#include "tools/simulator/device/task_observer.hpp"
#include "tools/simulator/plan/plan.hpp"

namespace datadump::plan {

// Nothing is buffered, so the trace of a run that hangs or crashes is whole up to that point.
class Tracer final : public softdev::TaskObserver {
 public:
  explicit Tracer(const Plan& plan);

  // Before the first task. Refuses a directory that already holds a trace.
  Outcome open(const std::filesystem::path& directory);

  void started(std::uint16_t stream_id, std::uint16_t task_id) override;
  void finished(std::uint16_t stream_id, std::uint16_t task_id) override;

  // The first failure to write, after which nothing more was written.
  Outcome outcome();

 private:
  Outcome begin_step(std::uint32_t step);  // with mutex_ held

  std::optional<OutputFile> log_;  // both from open() on
  std::optional<OutputFile> topology_;
  const trace::Emitter emitter_;
  std::vector<trace::Operation> operations_;
  std::vector<std::vector<std::uint32_t>> successors_;

  std::mutex mutex_;
  trace::RootInstance instance_;
  std::vector<std::uint32_t> runs_;  // how often each task has started
  std::uint32_t steps_ = 0;
  Outcome outcome_;
};

}  // namespace datadump::plan
