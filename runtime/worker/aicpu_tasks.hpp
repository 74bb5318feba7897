#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "runtime/support/log.hpp"
#include "runtime/worker/aicpu_kernel.hpp"
#include "runtime/worker/host.hpp"

namespace datadump::worker {

// AICPU tasks from their launch to their end, and the event of each stream that has had one.
// Safe to use from any thread. No hook is called, and no kernel run, under the lock that others wait for.
class AicpuTasks {
 public:
  struct Prepared {
    std::uint64_t cookie;  // never 0
    Event event;
  };

  // The kernel that is built in. It runs once, whatever the launch's block count.
  using OneShotDump = std::function<Status(const KernelLaunch&)>;

  AicpuTasks(const Host& host, const Log& log, OneShotDump one_shot_dump)
      : host_(host), log_(log), one_shot_dump_(std::move(one_shot_dump)) {}

  Result<Prepared> prepare(const abi::KernelRequest& request);
  void release(std::uint64_t cookie);
  // The stream's tasks can still run, but are no longer timed.
  void stream_destroyed(void* stream_handle);

  // Runs a task, once. Returns the kernel's own result.
  Result<std::uint32_t> run(std::uint64_t cookie);

  // Also applies to kernels that are already running.
  void set_timeout(std::uint64_t microseconds) { timeout_us_ = microseconds; }
  // Reports each kernel that has run too long, once. It is not interrupted.
  void report_timeouts();

 private:
  struct Task {
    KernelLaunch launch;
    void* timed_stream = nullptr;  // null once there is no timeout left to report
    bool running = false;
    std::optional<std::uint64_t> start_us;
  };

  Result<Event> event_of(void* stream_handle);
  Result<std::uint32_t> execute(KernelLaunch& launch);

  const Host& host_;
  const Log& log_;
  OneShotDump one_shot_dump_;
  KernelFinder finder_;
  std::atomic<std::uint64_t> timeout_us_ = abi::kDefaultTimeoutUs;

  std::mutex events_mutex_;  // only the runtime's own threads take this one
  std::unordered_map<void*, Event> events_;

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Task> tasks_;
  std::uint64_t last_cookie_ = 0;
};

}  // namespace datadump::worker
