#include "runtime/capture/buffered_sink.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cerrno>
#include <chrono>
#include <cstring>

namespace datadump::capture {

void BufferedSink::Unmap::operator()(std::byte* start) const { ::munmap(start, size); }

Result<std::unique_ptr<Sink>> BufferedSink::make(std::unique_ptr<Sink> inner, std::uint64_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return failure(Status::no_memory, "cannot get {} bytes: {}", size, errno_text(errno));
  std::unique_ptr<std::byte, Unmap> ring(static_cast<std::byte*>(start), {size});
  // A page fault costs more than the copy. So each page is touched now, and a fork must not make it shared again.
  ::madvise(start, size, MADV_HUGEPAGE);
  ::madvise(start, size, MADV_DONTFORK);
  std::memset(start, 0, size);
  try {
    return std::unique_ptr<Sink>(new BufferedSink(std::move(inner), std::move(ring)));
  } catch (const std::system_error& error) {
    return failure(Status::no_memory, "cannot create its thread: {}", error.what());
  }
}

BufferedSink::BufferedSink(std::unique_ptr<Sink> inner, std::unique_ptr<std::byte, Unmap> ring)
    : inner_(std::move(inner)),
      ring_(std::move(ring)),
      size_(ring_.get_deleter().size),
      thread_([this] { pass_on_all(); }) {}

BufferedSink::~BufferedSink() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

Result<std::optional<std::string>> BufferedSink::store(Record record) {
  const auto lost = [&](const Outcome& why) {
    give_up(record, why);
    return why;
  };
  if (const Outcome found = record.make_directory_absolute(); !found) return lost(found);
  if (const auto name = record.name(0); !name) return lost(name.error());
  std::optional<std::string> path = record.directory;
  const std::uint64_t payload_size = record.payload_size();
  const std::uint64_t description_size = record.description_size();
  const std::uint64_t disk_size = most_disk_for(record);

  const std::lock_guard store_lock(store_mutex_);
  std::unique_lock lock(mutex_);
  if (payload_size > size_) {  // it goes straight on, when its turn has come
    changed_.wait(lock, [&] { return queue_.empty(); });
    lock.unlock();
    auto stored = inner_->store(std::move(record));
    if (!stored) return stored;
    lock.lock();
    passed_on_ = inner_->usage();
  } else {
    changed_.wait(lock, [&] { return find_room(payload_size, description_size).has_value(); });
    const std::uint64_t start = *find_room(payload_size, description_size);
    lock.unlock();
    if (const Outcome copied = record.copy_payloads({ring_.get() + start, payload_size}); !copied) return lost(copied);
    if (const Outcome expected = inner_->expect(record); !expected) return lost(expected);
    lock.lock();
    queue_.push_back({std::move(record), start, start + payload_size, description_size, disk_size});
    description_size_ += description_size;
    disk_size_ += disk_size;
    changed_.notify_all();
  }
  if (Outcome late = take_late_failure(); !late) return late;
  return path;
}

// The payloads in the ring run from the start of the first to the end of the last, and wrap around at most once. A
// record never ends where the first begins, so a ring that has wrapped is told from one that has not.
std::optional<std::uint64_t> BufferedSink::find_room(std::uint64_t payload_size, std::uint64_t description_size) const {
  if (queue_.empty()) return 0;
  if (description_size_ + description_size > size_ / 8) return std::nullopt;
  const std::uint64_t first = queue_.front().start;
  const std::uint64_t end = queue_.back().end;
  if (end < first) return end + payload_size < first ? std::optional(end) : std::nullopt;
  if (end + payload_size <= size_) return end;
  return payload_size < first ? std::optional<std::uint64_t>(0) : std::nullopt;
}

Outcome BufferedSink::take_late_failure() {
  const std::uint64_t count = std::exchange(failures_, 0);
  if (count == 0) return {};
  return std::exchange(first_failure_, {})
      .in(count == 1 ? "an earlier dump is lost" : fmt::format("{} earlier dumps are lost, the first", count));
}

Outcome BufferedSink::flush() {
  const std::lock_guard store_lock(store_mutex_);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queue_.empty(); });
  lock.unlock();
  Outcome flushed = inner_->flush();
  lock.lock();
  passed_on_ = inner_->usage();
  return failures_ > 0 ? take_late_failure() : flushed;
}

// The inner sink is not asked, since it may be waiting for the disk.
Usage BufferedSink::usage() const {
  const std::lock_guard lock(mutex_);
  return {passed_on_.records, passed_on_.bytes, disk_size_};
}

void BufferedSink::pass_on_all() {
  ::pthread_setname_np(::pthread_self(), "datadump-write");
  constexpr std::chrono::microseconds kHeadStart(500);
  std::unique_lock lock(mutex_);
  while (true) {
    if (queue_.empty()) {
      changed_.wait(lock, [&] { return is_ending_ || !queue_.empty(); });
      // The stream has yet to be told to go on. On a busy machine, that would wait for a time slice of ours.
      changed_.wait_for(lock, kHeadStart, [&] { return is_ending_; });
    }
    if (queue_.empty()) return;
    Waiting& next = queue_.front();
    lock.unlock();
    Outcome stored = pass_on(std::move(next.record));
    lock.lock();
    if (!stored && failures_++ == 0) first_failure_ = std::move(stored);
    passed_on_ = inner_->usage();
    description_size_ -= next.description_size;
    disk_size_ -= next.disk_size;
    queue_.pop_front();
    changed_.notify_all();
  }
}

Outcome BufferedSink::pass_on(Record record) noexcept {
  try {
    const std::string name = *record.name(0);
    const auto stored = inner_->store(std::move(record));
    return stored ? Outcome() : stored.error().in(name);
  } catch (const std::bad_alloc&) {
    return {Status::no_memory, "out of memory"};  // short enough to need none
  } catch (...) {
    return {Status::internal_error, "an exception"};
  }
}

}  // namespace datadump::capture
