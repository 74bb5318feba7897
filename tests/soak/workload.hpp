#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "tests/soak/faults.hpp"
#include "tests/soak/model.hpp"
#include "tools/simulator/device/runtime.hpp"

namespace datadump::soak {

// Of all streams.
struct Totals {
  std::atomic<std::uint64_t> models = 0;
  std::atomic<std::uint64_t> unloaded_while_running = 0;
  std::atomic<std::uint64_t> reports = 0;
  std::atomic<std::uint64_t> failed_dumps = 0;
  std::atomic<std::uint64_t> files = 0;
  std::atomic<std::uint64_t> bytes = 0;
  std::array<std::atomic<std::uint64_t>, kFaults.size()> fired{};
};

// The host's side of one stream. The seed decides its models, steps and faults.
class Workload {
 public:
  Workload(softdev::Runtime& runtime, std::uint16_t stream, std::uint64_t seed, bool uses_pack, Totals& totals)
      : runtime_(runtime),
        stream_(stream),
        random_(seed * kStreams + stream),
        uses_pack_(uses_pack),
        totals_(totals),
        next_model_(stream) {}

  // Loads a new model, runs a few steps and unloads it. After each step it checks the files, deletes them, and calls
  // `after_step`. A pack is deleted only at the end, so that later steps refer to earlier ones. Throws a Finding.
  void run_model(const std::function<void()>& after_step);

  [[nodiscard]] std::uint64_t reports() const { return reports_; }

 private:
  enum class Phase { loaded, unloading, unloaded };
  struct Task;

  void run_step(Model& model, Phase phase);
  void plan(Task& task, bool is_first, Phase phase);
  void launch(Task& task);
  void await(std::span<Task> tasks);
  void unload(Model& model);
  void send(Bytes dump_info);
  void check_status(const Task& task, Phase phase);

  softdev::Runtime& runtime_;
  const std::uint16_t stream_;
  Random random_;
  const bool uses_pack_;
  Totals& totals_;
  std::uint32_t next_model_;
  std::uint16_t next_task_ = 0;
  std::uint64_t reports_ = 0;
};

}  // namespace datadump::soak
