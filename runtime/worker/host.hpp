#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "runtime/support/outcome.hpp"
#include "schema/plugin_abi.hpp"

namespace datadump::worker {

struct DeviceId {
  std::uint32_t device = 0;
  std::uint32_t ts = 0;  // the task scheduler on it

  bool operator==(const DeviceId&) const = default;
};

struct Event {
  void* handle = nullptr;
  std::uint32_t id = 0;
};

// The runtime's hooks, the same for every ABI revision. No hook may be called until check() has passed.
class Host {
 public:
  // Copies as much of `hooks` as its revision has.
  explicit Host(const abi::RuntimeHooks& hooks) {
    std::memcpy(static_cast<void*>(&hooks_), &hooks, std::min<std::size_t>(hooks.struct_size, sizeof(hooks_)));
  }

  Outcome check() const {
    const std::string_view fault = violation(hooks_);
    return fault.empty() ? Outcome() : failure(Status::invalid_param, "the runtime's hooks: {}", fault);
  }

  [[nodiscard]] bool is_revision_3() const { return hooks_.struct_size >= abi::RuntimeHooks::size_in_revision(3); }

  Result<std::uint32_t> reserve_group() const {
    std::uint32_t group = 0;
    const Status status = hooks_.reserve_group_id(data(), &group);
    if (status != Status::ok) return Outcome(status, "the runtime has no callback group for the worker");
    return group;
  }
  void release_group(std::uint32_t group) const { hooks_.release_group_id(data(), group); }

  Result<Event> create_event(void* stream_handle) const {
    Event event;
    const Status status = hooks_.create_completion_event(data(), stream_handle, &event.handle, &event.id);
    if (status != Status::ok) return Outcome(status, "the runtime has no event for the stream");
    return event;
  }
  void destroy_event(Event event) const { hooks_.destroy_completion_event(data(), event.handle); }

  void report_failure(DeviceId on, std::uint32_t stream, std::uint32_t result) const {
    if (!is_revision_3()) return hooks_.set_stream_error.before_r3(data(), on.device, on.ts, stream, result);
    hooks_.set_stream_error.since_r3(data(), on.device, on.ts, stream, nullptr, abi::ErrorType::execution_failed,
                                     result);
  }

  // These two need revision 3.
  void report_timeout(DeviceId on, std::uint32_t stream, void* stream_handle) const {
    hooks_.set_stream_error.since_r3(data(), on.device, on.ts, stream, stream_handle, abi::ErrorType::execution_timeout,
                                     0);
  }
  [[nodiscard]] std::uint64_t clock_us() const { return hooks_.clock_get_time_us(data()); }

  void thread_starts() const { hooks_.monitor_thread_enter(data()); }
  void thread_ends() const { hooks_.monitor_thread_exit(data()); }
  [[nodiscard]] bool is_exiting() const { return hooks_.is_process_exiting(data()); }

 private:
  [[nodiscard]] void* data() const { return hooks_.runtime_data; }

  abi::RuntimeHooks hooks_;
};

}  // namespace datadump::worker
