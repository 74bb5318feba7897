#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include "runtime/capture/sink.hpp"

namespace datadump::capture {

// Copies each record, and has a thread of its own pass it on, in order. When it is full, store() waits.
// A record that fails there is reported by the next store(), which still takes its own, or by flush().
class BufferedSink final : public Sink {
 public:
  // It takes `size` bytes for tensors at once, and up to an eighth more for what describes them.
  static Result<std::unique_ptr<Sink>> make(std::unique_ptr<Sink> inner, std::uint64_t size);
  ~BufferedSink() override;  // passes on what is left

  void give_up(const Record& record, const Outcome& why) override { inner_->give_up(record, why); }
  Result<std::optional<std::string>> store(Record record) override;
  Outcome flush() override;
  [[nodiscard]] Usage usage() const override;

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* start) const;
  };
  struct Waiting {
    Record record;
    std::uint64_t start = 0;  // of its payloads in the ring
    std::uint64_t end = 0;
    std::uint64_t description_size = 0;
    std::uint64_t disk_size = 0;
  };

  BufferedSink(std::unique_ptr<Sink> inner, std::unique_ptr<std::byte, Unmap> ring);

  void pass_on_all();
  Outcome pass_on(Record record) noexcept;
  // These two expect `mutex_` to be held.
  [[nodiscard]] std::optional<std::uint64_t> find_room(std::uint64_t payload_size,
                                                       std::uint64_t description_size) const;
  Outcome take_late_failure();

  const std::unique_ptr<Sink> inner_;
  const std::unique_ptr<std::byte, Unmap> ring_;
  const std::uint64_t size_;

  std::mutex store_mutex_;  // only its holder adds to `queue_`, so room that it has found stays free

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Waiting> queue_;  // the first is being passed on
  std::uint64_t description_size_ = 0;
  std::uint64_t disk_size_ = 0;
  Usage passed_on_;
  Outcome first_failure_;
  std::uint64_t failures_ = 0;
  bool is_ending_ = false;

  std::thread thread_;  // last, so that it starts when the rest is there
};

}  // namespace datadump::capture
