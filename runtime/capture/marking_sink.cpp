#include "runtime/capture/marking_sink.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <tuple>

#include "runtime/capture/writing.hpp"
#include "runtime/format/mark.hpp"

namespace datadump::capture {
namespace {

// Each holds a descriptor. Further marks do without their lock, so their models read as incomplete until flush().
constexpr std::size_t kMaxLockedMarks = 64;

std::string mark_path(std::string_view directory, std::uint64_t time_us, std::string_view below = {}) {
  static std::atomic<std::uint64_t> marks = 0;
  const MarkName name{time_us, fmt::format("{}-{}", ::getpid(), marks++), std::string(below)};
  return fmt::format("{}/{}", directory, name.text());
}

// A mark serves without it.
void write_text(int mark, std::string_view text) { std::ignore = ::write(mark, text.data(), text.size()); }

Record place_of(const Record& record) {
  return {.directory = record.directory, .depth = record.depth, .step = record.step, .time_us = record.time_us};
}

}  // namespace

Outcome MarkingSink::expect(const Record& record) {
  const std::lock_guard lock(mutex_);
  if (waiting_.contains(record.directory)) return {};
  const std::string path = mark_path(record.directory, record.time_us);
  const auto opened = open_in(files_, record.directory, [&] { return files_.create(path); });
  if (!opened) return opened.error();
  Mark mark{path, Descriptor(*opened)};
  ::flock(*opened, LOCK_EX | LOCK_NB);
  write_text(*opened, "its writer was killed, and what it had in its buffer is lost\n");
  if (waiting_.size() >= kMaxLockedMarks) mark.file = Descriptor();
  waiting_.emplace(record.directory, std::move(mark));
  return {};
}

void MarkingSink::give_up(const Record& record, const Outcome& why) {
  {
    const std::lock_guard lock(mutex_);
    add_loss(place_of(record), why.reason());
  }
  inner_->give_up(record, why);
}

Result<std::optional<std::string>> MarkingSink::store(Record record) {
  Record place = place_of(record);
  try {
    auto stored = inner_->store(std::move(record));
    const std::lock_guard lock(mutex_);
    if (stored && !spare_) spare_.emplace(files_.create_nameless(place.directory));
    stored ? mark_losses() : add_loss(place, stored.error().reason());
    return stored;
  } catch (...) {
    const std::lock_guard lock(mutex_);
    add_loss(std::move(place), "an exception was thrown");
    throw;
  }
}

Outcome MarkingSink::flush() {
  Outcome flushed = inner_->flush();
  const std::lock_guard lock(mutex_);
  mark_losses();
  if (!unmarked_.empty()) return flushed;  // then these must tell
  for (const auto& [directory, mark] : waiting_) files_.remove(mark.path);
  waiting_.clear();
  return flushed;
}

void MarkingSink::add_loss(Record place, std::string_view reason) {
  std::ignore = place.make_directory_absolute();
  if (place.directory.find('\0') != std::string::npos) return;
  // The user may have deleted the earlier dumps to make room, and the mark with them.
  const auto [known, is_first] = marks_of_losses_.try_emplace(place.directory);
  if (std::string& path = known->second; is_first || (!path.empty() && ::access(path.c_str(), F_OK) != 0)) {
    path.clear();
    const std::string step = place.step ? fmt::format(" in step {}", *place.step) : "";
    unmarked_.push_back({std::move(place), fmt::format("dumps are lost, the first{}: {}\n", step, reason)});
  }
  mark_losses();
}

void MarkingSink::mark_losses() {
  for (auto loss = unmarked_.begin(); loss != unmarked_.end();) loss = mark(*loss) ? unmarked_.erase(loss) : loss + 1;
}

// Says whether the mark is in its own directory.
bool MarkingSink::mark(Loss& loss) {
  const std::string& directory = loss.record.directory;
  std::string& path = marks_of_losses_[directory];
  const auto create_here = [&] {
    path = create(mark_path(directory, loss.record.time_us), loss.text);
    return path.empty() ? -EIO : 0;
  };
  if (open_in(files_, directory, create_here)) {
    if (!loss.stand_in.empty()) files_.remove(loss.stand_in);
    return true;
  }
  std::size_t end = directory.size();
  for (std::uint32_t level = 0; level < loss.record.depth && loss.stand_in.empty(); ++level) {
    end = directory.rfind('/', end - 1);
    const std::string_view whole = directory;
    loss.stand_in = create(mark_path(whole.substr(0, end), loss.record.time_us, whole.substr(end + 1)), loss.text);
  }
  return false;
}

// Returns the path, or an empty one.
std::string MarkingSink::create(const std::string& path, std::string_view text) {
  Descriptor file(files_.create(path));
  if (!file && spare_ && *spare_ && files_.give_name(spare_->get(), path) == 0) file = *std::exchange(spare_, {});
  if (!file) return {};
  write_text(file.get(), text);
  return path;
}

}  // namespace datadump::capture
