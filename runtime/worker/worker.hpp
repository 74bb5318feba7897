#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "runtime/worker/report_queue.hpp"

namespace datadump::worker {

// The one thread that answers the device's reports, in order. It runs until the process is exiting or
// the driver fails for good, and is never joined or restarted: this object must never be destroyed.
class Worker {
 public:
  // Each returns the result for the finish command, and must not throw.
  struct Handlers {
    std::function<std::uint32_t(const queue::Report&)> run_kernel;
    std::function<std::uint32_t(const queue::Report&)> dump;
  };

  Worker(const Host& host, const Log& log, std::function<Result<Driver>()> find_driver, Handlers handlers)
      : host_(host), log_(log), find_driver_(std::move(find_driver)), handlers_(std::move(handlers)) {}

  // Binds the worker to the first device that it is started for; for that one it is idempotent.
  // A start that fails undoes its steps, and may be tried again. Safe to call from any thread.
  Outcome start(DeviceId device);

  // Valid, and constant, once start() has succeeded.
  [[nodiscard]] const ReportQueue& queue() const { return *queue_; }

 private:
  Outcome launch(const Driver& driver, DeviceId device, std::uint32_t group);
  void run();
  Outcome answer_batch();
  Outcome answer(const queue::Report& report);

  const Host& host_;
  const Log& log_;
  std::function<Result<Driver>()> find_driver_;
  Handlers handlers_;

  std::mutex start_mutex_;
  std::optional<ReportQueue> queue_;
  std::atomic<bool> failed_ = false;
};

}  // namespace datadump::worker
