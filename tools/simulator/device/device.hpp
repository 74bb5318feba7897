#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/kernel/kernel_library.hpp"
#include "runtime/support/outcome.hpp"
#include "tools/simulator/device/channel.hpp"
#include "tools/simulator/device/task_observer.hpp"

namespace datadump::softdev {

using Sqe = std::array<std::byte, sizeof(queue::wire::Sqe)>;

struct TaskFailure {
  enum class Cause {
    kernel,     // an AI Core kernel returned `result`
    host,       // the finish of a dump or of an AICPU kernel carried `result`
    no_worker,  // a report could not be answered
  };

  std::uint16_t task_id = 0;
  Cause cause = Cause::kernel;
  std::uint32_t result = 0;
};

// Stands in for an NPU. Each stream is a thread that runs its SQEs in order.
//
// An AI Core SQE's kernel address is a kernel::Function, and its argument address a kernel::Launch that
// lives until the stream is synchronized. With the dump bits set, the stream then waits for the dump.
// A kernel address of 0 runs nothing.
// An AICPU SQE waits for the worker to run it. After a failure a stream skips tasks until it is synchronized.
class Device {
 public:
  // Blocks run through `cores`, if there are any. They and `observer` must outlive the device.
  explicit Device(Channel& channel, kernel::Cores* cores = nullptr, TaskObserver* observer = nullptr);
  ~Device();  // waits for the streams to run dry

  // Safe to call from any thread. A malformed SQE, or one of another type, is refused.
  Outcome submit(const Sqe& sqe);

  // Waits until the stream is idle. Returns its first failure since the last call.
  std::optional<TaskFailure> synchronize(std::uint16_t stream_id);

 private:
  class Stream;
  Stream& stream(std::uint16_t id);

  Channel& channel_;
  kernel::Cores* cores_;
  TaskObserver* observer_;
  std::mutex mutex_;
  std::map<std::uint16_t, std::unique_ptr<Stream>> streams_;
};

}  // namespace datadump::softdev
