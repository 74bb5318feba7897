#include "runtime/worker/report_queue.hpp"

#include <array>
#include <chrono>
#include <thread>

namespace datadump::worker {
namespace {

constexpr std::int32_t kWaitMs = 1000;
constexpr std::size_t kReportSize = sizeof(queue::wire::Report);
constexpr std::size_t kFinishSize = sizeof(queue::wire::Finish);
constexpr std::uint32_t kBitsPerWord = 64;

// What is wrong with a driver call's result, or nothing.
std::string complaint(hal::Error error) {
  return error == hal::Error::none ? std::string() : fmt::format("error {}", static_cast<std::int32_t>(error));
}

}  // namespace

template <class Call>
Outcome ReportQueue::retry(const char* name, const Call& call) const {
  for (int attempt = 1;; ++attempt) {
    const std::string problem = call();
    if (problem.empty()) return {};
    if (attempt == kAttempts || host_->is_exiting()) {
      return failure(Status::runtime_error, "{} gave {} on attempt {}", name, problem, attempt);
    }
    (*log_)(Severity::warning, fmt::format("{} gave {}; trying again", name, problem));
    std::this_thread::sleep_for(std::chrono::milliseconds(1 << attempt));
  }
}

Result<ReportQueue> ReportQueue::allocate(const Driver& driver, DeviceId device, std::uint32_t group, const Host& host,
                                          const Log& log) {
  hal::AllocateInput input{.ts_id = device.ts,
                           .sqe_size = kFinishSize,
                           .cqe_size = kReportSize,
                           .sqe_depth = 1,
                           .cqe_depth = hal::kReportQueueDepth,
                           .group_id = group};
  hal::AllocateOutput output;
  // Not retried: the caller is told, and may start again.
  if (const std::string problem = complaint(driver.allocate_queues(device.device, &input, &output)); !problem.empty()) {
    return failure(Status::runtime_error, "{} gave {}", hal::allocate_queues.name, problem);
  }
  ReportQueue queue(driver, device, group, host, log);
  queue.sq_id_ = output.sq_id;
  queue.cq_id_ = output.cq_id;
  return queue;
}

void ReportQueue::free() const {
  hal::FreeInput input{.ts_id = device_.ts, .sq_id = sq_id_, .cq_id = cq_id_};
  driver_.free_queues(device_.device, &input);
}

Result<bool> ReportQueue::is_signalled() const {
  std::array<std::uint64_t, hal::kBitmapWords> bitmap{};
  if (cq_id_ >= bitmap.size() * kBitsPerWord) {
    return failure(Status::runtime_error, "the driver's queue {} is beyond those that can be waited for", cq_id_);
  }
  hal::Error error = hal::Error::none;
  Outcome waited = retry(hal::wait_for_reports.name, [&] {
    bitmap.fill(0);
    hal::WaitInput input{.group_id = group_, .ts_id = device_.ts, .timeout_ms = kWaitMs};
    hal::WaitOutput output{.cq_bitmap = bitmap.data()};
    error = driver_.wait_for_reports(device_.device, &input, &output);
    return complaint(error == hal::Error::wait_timeout ? hal::Error::none : error);
  });
  if (!waited) return waited;
  return error == hal::Error::none && ((bitmap[cq_id_ / kBitsPerWord] >> (cq_id_ % kBitsPerWord)) & 1) != 0;
}

Result<std::vector<queue::Report>> ReportQueue::wait() const {
  std::vector<queue::Report> reports;
  const auto signalled = is_signalled();
  if (!signalled) return signalled.error();
  if (!*signalled) return reports;

  hal::ReportsOutput output;
  Outcome got = retry(hal::get_reports.name, [&] {
    hal::ReportsInput input{.ts_id = device_.ts, .cq_id = cq_id_};
    output = {};
    return complaint(driver_.get_reports(device_.device, &input, &output));
  });
  if (!got) return got;

  const auto* slots = static_cast<const std::byte*>(output.reports);
  for (std::size_t i = 0; slots != nullptr && i < output.count; ++i) {
    const auto report =
        queue::Report::load(std::span<const std::byte, kReportSize>(slots + i * kReportSize, kReportSize));
    if (!report) return failure(Status::runtime_error, "a malformed report: {}", report.error().message());
    reports.push_back(*report);
  }
  return reports;
}

Outcome ReportQueue::finish(const queue::Report& report, queue::SqeSubtype subtype, std::uint32_t result) const {
  hal::SlotOutput slot;
  Outcome reserved = retry(hal::get_command_slot.name, [&] {
    hal::SlotInput input{.ts_id = device_.ts, .sq_id = sq_id_};
    slot = {};
    const hal::Error error = driver_.get_command_slot(device_.device, &input, &slot);
    const bool no_slot = error == hal::Error::none && (slot.command == nullptr || slot.command_count == 0);
    return no_slot ? std::string("no slot") : complaint(error);
  });
  if (!reserved) return reserved;

  // The slot may be a device's memory, so it gets one plain copy and is never read back.
  std::array<std::byte, kFinishSize> command{};
  const auto encoded = encode_into(command, queue::Finish{.stream_id = report.stream_id,
                                                          .record_id = report.event_id,
                                                          .task_id = report.task_id,
                                                          .group_id = static_cast<std::uint16_t>(group_),
                                                          .subtype = subtype,
                                                          .result = result});
  if (!encoded) return {Status::runtime_error, encoded.error().message()};
  std::memcpy(slot.command, command.data(), command.size());

  return retry(hal::send_command.name, [&] {
    hal::SendInput input{.ts_id = device_.ts, .sq_id = sq_id_};
    return complaint(driver_.send_command(device_.device, &input));
  });
}

Outcome ReportQueue::release() const {
  return retry(hal::release_report.name, [&] {
    hal::ReleaseInput input{.ts_id = device_.ts, .cq_id = cq_id_};
    return complaint(driver_.release_report(device_.device, &input));
  });
}

}  // namespace datadump::worker
