#pragma once

#include <cstdint>
#include <vector>

#include "runtime/support/log.hpp"
#include "runtime/worker/driver.hpp"
#include "runtime/worker/host.hpp"
#include "schema/queue_entries.hpp"

namespace datadump::worker {

// The pair of driver queues on which reports arrive and finishes leave. For one thread at a time.
//
// A driver call that fails is tried again, kAttempts times in all or until the process is exiting.
// A failure that is returned is thus final. It is always runtime_error.
class ReportQueue {
 public:
  static constexpr int kAttempts = 5;

  // `host` and `log` must outlive the queue.
  static Result<ReportQueue> allocate(const Driver& driver, DeviceId device, std::uint32_t group, const Host& host,
                                      const Log& log);
  // Only for a worker that could not be started; one that ran keeps its queues until the process ends.
  void free() const;

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] DeviceId device() const { return device_; }
  [[nodiscard]] std::uint32_t group() const { return group_; }
  [[nodiscard]] std::uint32_t cq_id() const { return cq_id_; }

  // Waits up to a second, and may return none. Each report is to be released in turn.
  Result<std::vector<queue::Report>> wait() const;
  Outcome finish(const queue::Report& report, queue::SqeSubtype subtype, std::uint32_t result) const;
  Outcome release() const;

 private:
  ReportQueue(const Driver& driver, DeviceId device, std::uint32_t group, const Host& host, const Log& log)
      : driver_(driver), device_(device), group_(group), host_(&host), log_(&log) {}

  template <class Call>
  Outcome retry(const char* name, const Call& call) const;
  Result<bool> is_signalled() const;

  Driver driver_;
  DeviceId device_;
  std::uint32_t group_;
  std::uint32_t sq_id_ = 0;
  std::uint32_t cq_id_ = 0;
  const Host* host_;
  const Log* log_;
};

}  // namespace datadump::worker
