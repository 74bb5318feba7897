#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>

#include "runtime/worker/report_queue.hpp"
#include "tools/simulator/device/channel.hpp"

namespace datadump::soak {

// Makes each call of the report loop fail in turn, in bursts of every length that the worker has to outlast.
// Safe to use from any thread.
class DriverFaults {
 public:
  static constexpr std::array kCalls{hal::wait_for_reports.name, hal::get_reports.name, hal::get_command_slot.name,
                                     hal::send_command.name, hal::release_report.name};
  using Tally = std::array<std::uint64_t, kCalls.size()>;

  explicit DriverFaults(softdev::Channel& channel) : channel_(channel) {}

  // Starts a burst if one is due. Reports pass between two bursts, so that they never add up to a longer one.
  void advance() {
    const std::lock_guard lock(mutex_);
    const softdev::Channel::Counts counts = channel_.counts();
    if (next_at_ && counts.released >= *next_at_) {
      ++bursts_;
      const std::uint64_t length = 1 + bursts_ % (worker::ReportQueue::kAttempts - 1);
      channel_.inject(kCalls[bursts_ % kCalls.size()], softdev::Channel::kRefused, length);
      ordered_ += length;
      next_at_.reset();
    } else if (!next_at_ && counts.injected == ordered_) {
      fired_[bursts_ % kCalls.size()] += counts.injected - std::exchange(tallied_, counts.injected);
      next_at_ = counts.posted + kReportsBetween;
    }
  }

  // The errors that each of kCalls has returned.
  [[nodiscard]] Tally fired() const {
    const std::lock_guard lock(mutex_);
    return fired_;
  }

 private:
  static constexpr std::uint64_t kReportsBetween = 50;

  softdev::Channel& channel_;
  mutable std::mutex mutex_;
  std::optional<std::uint64_t> next_at_;  // nothing while a burst is under way
  std::uint64_t bursts_ = 0;
  std::uint64_t ordered_ = 0;
  std::uint64_t tallied_ = 0;
  Tally fired_{};
};

}  // namespace datadump::soak
