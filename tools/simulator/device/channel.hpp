// The software device's driver: the queues between its streams and the plugin's worker.
#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "schema/driver.hpp"
#include "schema/queue_entries.hpp"

namespace datadump::softdev {

// While a Channel exists, the driver's C functions in this process serve its device id from it.
// It is as strict as the real one: a call with wrong ids, sizes or constants fails, as does a send without a slot. A
// wait hands over one report, and loses any that was not released. Safe to use from any thread.
class Channel {
 public:
  static constexpr auto kRefused = static_cast<hal::Error>(3);  // what a wrong call gets

  struct Counts {
    std::uint64_t allocated = 0;
    std::uint64_t freed = 0;
    std::uint64_t posted = 0;
    std::uint64_t finished = 0;
    std::uint64_t released = 0;
    std::uint64_t unawaited = 0;  // finishes that no exchange() waited for, such as a report's second
    std::uint64_t injected = 0;   // errors that calls have returned because of inject()
  };

  // Throws std::invalid_argument if the id is taken. No driver call may be under way when it is destroyed.
  explicit Channel(std::uint32_t device_id, std::uint32_t cq_id = 70);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // The device's side.

  // Posts a report and waits for its finish. Nothing if no worker has queues, or the channel is closed.
  std::optional<queue::Finish> exchange(const queue::Report& report);
  // Posts a report that nothing will wait for.
  void post(const queue::Report& report);
  // Ends every wait, the worker's included, now and later.
  void close();

  // Makes the next `times` calls of a driver function, named by its symbol, fail with `error` and do nothing.
  void inject(std::string_view symbol, hal::Error error, std::uint64_t times);
  // Makes a wait hand over up to this many reports, as the interface allows.
  void set_batch_size(std::size_t reports);
  [[nodiscard]] Counts counts() const;

  // The driver's side.

  static Channel* of_device(std::uint32_t device_id);
  hal::Error take_injected(std::string_view symbol);

  hal::Error serve(const hal::AllocateInput& input, hal::AllocateOutput& output);
  hal::Error serve(const hal::FreeInput& input);
  hal::Error serve(const hal::WaitInput& input, hal::WaitOutput& output);
  hal::Error serve(const hal::ReportsInput& input, hal::ReportsOutput& output);
  hal::Error serve(const hal::SlotInput& input, hal::SlotOutput& output);
  hal::Error serve(const hal::SendInput& input);
  hal::Error serve(const hal::ReleaseInput& input);

 private:
  static constexpr std::uint32_t kSqId = 9;

  struct Waiter {
    queue::Report report;
    std::optional<queue::Finish> finish;
  };
  struct Fault {
    hal::Error error;
    std::uint64_t times;
  };

  bool push(std::unique_lock<std::mutex>& lock, queue::Report report);

  const std::uint32_t device_id_;
  const std::uint32_t cq_id_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool closed_ = false;
  std::optional<std::uint32_t> group_;  // set while the queues are allocated
  Counts counts_;                       // `released` and `posted` are also the ring's head and tail
  std::uint64_t handed_over_ = 0;       // from `released` up to here, the worker holds the reports
  std::size_t batch_size_ = 1;
  bool has_slot_ = false;
  std::array<std::array<std::byte, sizeof(queue::wire::Report)>, hal::kReportQueueDepth> ring_{};
  std::array<std::byte, sizeof(queue::wire::Finish)> command_{};
  std::list<Waiter> waiters_;
  std::map<std::string, Fault, std::less<>> faults_;
};

}  // namespace datadump::softdev
