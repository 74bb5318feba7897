#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "plugin/loader.hpp"
#include "runtime/kernel/kernel_library.hpp"
#include "runtime/support/bytes.hpp"
#include "tools/simulator/device/device.hpp"

namespace datadump::softdev {

struct TaskId {
  std::uint16_t stream = 0;
  std::uint16_t task = 0;
};

// What synchronizing a stream found.
struct StreamResult {
  std::optional<TaskFailure> failure;       // as the device saw it
  RuntimeError error = RuntimeError::none;  // as the plugin told the runtime

  [[nodiscard]] bool ok() const { return !failure && error == RuntimeError::none; }
};

// Stands in for the CANN runtime: it opens the plugin, gives it hooks, and builds SQEs for a software device.
// A plugin binds to its first host for good, so a process can have one Runtime in its life.
// Safe to use from any thread.
class Runtime {
 public:
  struct Options {
    plugin::Loader::Options plugin;
    std::uint32_t device_id = 0;
    std::chrono::milliseconds monitor_period{1000};
    kernel::Cores* cores = nullptr;    // such as a ring::Host; they must outlive the runtime
    TaskObserver* observer = nullptr;  // likewise
  };

  explicit Runtime(const Options& options);
  ~Runtime();  // abandons what is still queued, and waits for the plugin's worker to end

  RuntimeError load_dump_info(Bytes dump_info);

  // `function` may be null, to run nothing. `launch` must live until the stream is synchronized.
  Outcome launch(TaskId id, kernel::Function* function, const kernel::Launch& launch, bool dump);
  // The request's type, device and stream are filled in here.
  RuntimeError launch_aicpu(TaskId id, abi::KernelRequest request);

  StreamResult synchronize(std::uint16_t stream_id);
  void destroy_stream(std::uint16_t stream_id);

  plugin::Loader& loader() { return loader_; }
  Channel& channel() { return channel_; }

 private:
  struct Stream {
    RuntimeError error = RuntimeError::none;
    std::vector<std::uint64_t> cookies;  // of the AICPU tasks since it was last synchronized
  };

  abi::RuntimeHooks hooks(unsigned revision);
  void set_stream_error(std::uint32_t stream_id, const void* handle, abi::ErrorType type);
  void worker_ended();
  void monitor(std::chrono::milliseconds period);

  const std::uint32_t device_id_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool exiting_ = false;
  int worker_threads_ = 0;
  std::uint32_t last_event_id_ = 0;
  std::map<std::uint32_t, Stream> streams_;  // the address of one is its handle

  Channel channel_;
  Device device_;
  plugin::Loader loader_;
  std::thread monitor_;
};

}  // namespace datadump::softdev
