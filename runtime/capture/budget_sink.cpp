#include "runtime/capture/budget_sink.hpp"

#include <cerrno>
#include <filesystem>

#include "runtime/format/stop_note.hpp"

namespace datadump::capture {
namespace {

constexpr std::uint64_t kRoomForNote = 2 * kDiskBlock;
constexpr std::size_t kMaxNotedDirectories = 256;

// Others fill the disk too. It is asked again after this long, or when this share of the room has been used.
constexpr std::uint64_t kLookLastsUs = 100'000;
constexpr std::uint64_t kShareOfRoom = 64;

}  // namespace

bool BudgetSink::wants(const Record& record) {
  const std::lock_guard lock(mutex_);
  if (!why_stopped_.empty()) leave_note(record);
  return why_stopped_.empty();
}

Result<std::optional<std::string>> BudgetSink::store(Record record) {
  const std::lock_guard lock(mutex_);
  if (why_stopped_.empty()) {
    auto limit = limit_broken_by(record);
    // What waits in a buffer is counted at its largest, and a pack may need much less.
    Outcome flushed;
    if (limit && !limit->empty()) {
      flushed = inner_->flush();
      limit = limit_broken_by(record);
    }
    if (!limit) {
      give_up(record, limit.error());
      return limit.error();
    }
    if (limit->empty()) {
      auto stored = inner_->store(std::move(record));
      return flushed ? std::move(stored) : flushed;
    }
    why_stopped_ = std::move(*limit);
    leave_note(record);
    log_(Severity::warning, fmt::format("dumping has stopped in {}, because {}. The model goes on",
                                        record.step_directory(), why_stopped_));
    if (!flushed) return flushed;
  }
  leave_note(record);
  return std::optional<std::string>();
}

Usage BudgetSink::usage() const {
  const std::lock_guard lock(mutex_);
  Usage usage = inner_->usage();
  usage.records -= std::min(usage.records, notes_);
  return usage;
}

// As the end of a sentence. It is empty if there is room.
Result<std::string> BudgetSink::limit_broken_by(const Record& record) {
  const Usage usage = inner_->usage();
  const std::uint64_t needed = usage.waiting + most_disk_for(record) + kRoomForNote;
  if (settings_.max_size && usage.bytes + needed > *settings_.max_size)
    return fmt::format("the dumps would pass DATADUMP_MAX_SIZE, {} bytes", *settings_.max_size);
  if (!settings_.min_free) return std::string();
  const auto free = free_space(record, usage.bytes, needed);
  if (!free) return free.error();
  if (*free >= needed && *free - needed >= *settings_.min_free) return std::string();
  return fmt::format("the disk would have less free than DATADUMP_MIN_FREE, {} bytes", *settings_.min_free);
}

Result<std::uint64_t> BudgetSink::free_space(const Record& record, std::uint64_t used, std::uint64_t needed) {
  if (look_ && look_->directory == record.directory && record.time_us - look_->time_us < kLookLastsUs) {
    const std::uint64_t room = look_->free - std::min(look_->free, *settings_.min_free);
    if (used - look_->used + needed < room / kShareOfRoom) return look_->free - (used - look_->used);
  }
  // The directory is made by the first record, so until then the disk is that of a parent.
  std::filesystem::path path = std::filesystem::path(".") / record.directory;
  std::int64_t free = files_.free_space(path);
  while ((free == -ENOENT || free == -ENOTDIR) && path.has_relative_path() && path.has_parent_path())
    free = files_.free_space(path = path.parent_path());
  if (free < 0) {
    return failure(Status::datadump_write_file_failed, "DATADUMP_MIN_FREE: cannot tell the free space of {}: {}",
                   record.directory, errno_text(static_cast<int>(-free)));
  }
  look_ = {record.directory, record.time_us, used, static_cast<std::uint64_t>(free)};
  return look_->free;
}

void BudgetSink::leave_note(const Record& refused) {
  if (noted_directories_.size() == kMaxNotedDirectories || !noted_directories_.insert(refused.directory).second) return;
  const std::string text = fmt::format("dumping stopped here, because {}\n", why_stopped_);
  const auto stored =
      inner_->store({.directory = refused.directory,
                     .depth = refused.depth,
                     .step = refused.step,
                     .time_us = refused.time_us,
                     .name = [time = refused.time_us](auto clashes) { return stop_note_name(time + clashes); },
                     .head = Buffer(bytes_of(text).begin(), bytes_of(text).end())});
  notes_ += stored ? 1 : 0;
  if (!stored) log_(Severity::error, stored.error().in("cannot note that dumping has stopped").reason());
}

}  // namespace datadump::capture
