#include "runtime/worker/worker.hpp"

#include <pthread.h>

#include <thread>

#include "runtime/worker/guarded.hpp"

namespace datadump::worker {

Outcome Worker::start(DeviceId device) {
  const std::lock_guard lock(start_mutex_);
  if (failed_) return {Status::runtime_error, "the worker has ended after a driver error"};
  if (queue_) {
    const DeviceId bound = queue_->device();
    if (bound == device) return {};
    return failure(Status::runtime_error, "the worker serves device {} (ts {}), so it cannot serve device {} (ts {})",
                   bound.device, bound.ts, device.device, device.ts);
  }
  if (Outcome usable = host_.check(); !usable) return usable;
  const auto driver = find_driver_();
  if (!driver) return driver.error();
  const auto group = host_.reserve_group();
  if (!group) return group.error();

  Outcome launched = guarded([&] { return launch(*driver, device, *group); });
  if (!launched) host_.release_group(*group);
  return launched;
}

Outcome Worker::launch(const Driver& driver, DeviceId device, std::uint32_t group) {
  const auto queue = ReportQueue::allocate(driver, device, group, host_, log_);
  if (!queue) return queue.error();
  queue_ = *queue;
  host_.thread_starts();
  try {
    std::thread([this] { run(); }).detach();
    return {};
  } catch (const std::exception& error) {
    host_.thread_ends();
    std::exchange(queue_, std::nullopt)->free();
    return failure(Status::no_memory, "cannot create the worker thread: {}", error.what());
  }
}

void Worker::run() {
  ::pthread_setname_np(::pthread_self(), "datadump");
  Outcome outcome;
  while (outcome && !host_.is_exiting()) outcome = guarded([&] { return answer_batch(); });
  if (!outcome && !host_.is_exiting()) {
    failed_ = true;
    logged(log_, [&] { return outcome.in("the worker ends, and no more tasks will be dumped or run"); });
  }
  host_.thread_ends();
}

// Works through the whole batch even after a failure: each report holds a stream.
Outcome Worker::answer_batch() {
  const auto reports = queue_->wait();
  if (!reports) return reports.error();
  Outcome first_failure;
  for (const queue::Report& report : *reports) {
    Outcome answered = guarded([&] { return answer(report); });
    Outcome released = queue_->release();
    if (first_failure) first_failure = std::move(answered ? released : answered);
  }
  return first_failure;
}

Outcome Worker::answer(const queue::Report& report) {
  const auto finish = [&](queue::SqeSubtype subtype, std::uint32_t result) {
    if (result != 0) host_.report_failure(queue_->device(), report.stream_id, result);
    return queue_->finish(report, subtype, result);
  };
  switch (report.type) {
    case queue::ReportType::aicpu: return finish(queue::SqeSubtype::aicpu, handlers_.run_kernel(report));
    case queue::ReportType::datadump: return finish(queue::SqeSubtype::datadump, handlers_.dump(report));
  }
  log_(Severity::warning, fmt::format("task {} of stream {} sent a report of unknown type {}; it gets no finish",
                                      report.task_id, report.stream_id, static_cast<int>(report.type)));
  return {};
}

}  // namespace datadump::worker
