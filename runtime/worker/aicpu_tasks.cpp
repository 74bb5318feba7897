#include "runtime/worker/aicpu_tasks.hpp"

#include <vector>

#include "runtime/worker/guarded.hpp"

namespace datadump::worker {

Result<AicpuTasks::Prepared> AicpuTasks::prepare(const abi::KernelRequest& request) {
  const auto event = event_of(request.stream_handle);
  if (!event) return event.error();
  auto launch = KernelLaunch::copy_from(request);
  if (!launch) return launch.error();

  const std::lock_guard lock(mutex_);
  tasks_.emplace(last_cookie_ + 1, Task{std::move(*launch), request.stream_handle, false, std::nullopt});
  return Prepared{++last_cookie_, *event};
}

Result<Event> AicpuTasks::event_of(void* stream_handle) {
  const std::lock_guard lock(events_mutex_);
  // The place comes first, so that an event is never created and then lost for want of memory.
  const auto [place, is_new] = events_.try_emplace(stream_handle);
  if (!is_new) return place->second;
  auto event = host_.create_event(stream_handle);
  if (event) {
    place->second = *event;
  } else {
    events_.erase(place);
  }
  return event;
}

void AicpuTasks::release(std::uint64_t cookie) {
  const std::lock_guard lock(mutex_);
  if (const auto task = tasks_.find(cookie); task != tasks_.end() && !task->second.running) tasks_.erase(task);
}

void AicpuTasks::stream_destroyed(void* stream_handle) {
  {
    const std::lock_guard lock(mutex_);
    for (auto& [cookie, task] : tasks_) {
      if (task.timed_stream == stream_handle) task.timed_stream = nullptr;
    }
  }
  const std::lock_guard lock(events_mutex_);
  if (const auto event = events_.extract(stream_handle)) host_.destroy_event(event.mapped());
}

Result<std::uint32_t> AicpuTasks::run(std::uint64_t cookie) {
  const auto now_us = host_.is_revision_3() ? std::optional(host_.clock_us()) : std::nullopt;
  std::unique_lock lock(mutex_);
  const auto found = tasks_.find(cookie);
  if (found == tasks_.end() || found->second.running) {
    return failure(Status::internal_error, "no AICPU task is waiting under cookie {}", cookie);
  }
  Task& task = found->second;  // stays where it is: only this call removes a running task
  task.running = true;
  task.start_us = now_us;
  lock.unlock();

  auto result = guarded([&]() -> Result<std::uint32_t> {
    auto returned = execute(task.launch);
    return returned ? returned : returned.error().in(fmt::format("AICPU kernel {}", task.launch.function));
  });
  lock.lock();
  tasks_.erase(cookie);
  return result;
}

Result<std::uint32_t> AicpuTasks::execute(KernelLaunch& launch) {
  if (launch.is_one_shot_dump()) return static_cast<std::uint32_t>(one_shot_dump_(launch));
  const auto function = finder_.find(launch.library, launch.function);
  if (!function) return function.error();
  auto result = run_blocks(*function, launch);
  if (result && *result != 0) {
    // The finish cannot tell this number from a Status; the log can.
    log_(Severity::error, fmt::format("AICPU kernel {} of {} returned {}", launch.function, launch.library, *result));
  }
  return result;
}

void AicpuTasks::report_timeouts() {
  const std::uint64_t timeout_us = timeout_us_;
  if (timeout_us == abi::kNoTimeout || !host_.is_revision_3() || !host_.check()) return;
  const std::uint64_t now_us = host_.clock_us();

  struct Late {
    DeviceId device;
    std::uint32_t stream_id;
    void* stream_handle;
    std::string function;
  };
  std::vector<Late> late;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [cookie, task] : tasks_) {
      if (task.timed_stream == nullptr || !task.start_us || now_us < *task.start_us) continue;
      if (now_us - *task.start_us < timeout_us) continue;
      late.push_back({task.launch.device, task.launch.stream_id, task.timed_stream, task.launch.function});
      task.timed_stream = nullptr;
    }
  }
  for (const Late& each : late) {
    host_.report_timeout(each.device, each.stream_id, each.stream_handle);
    log_(Severity::error, fmt::format("AICPU kernel {} on stream {} has run for more than {} us", each.function,
                                      each.stream_id, timeout_us));
  }
}

}  // namespace datadump::worker
