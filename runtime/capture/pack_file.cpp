#include "runtime/capture/pack_file.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "runtime/capture/writing.hpp"
#include "runtime/support/input_file.hpp"

namespace datadump::capture {
namespace {

std::uint64_t new_edition() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

PackFile::~PackFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::string PackFile::path() const {
  return fmt::format("{}/{}{}{}", directory_, stem_, restarts_ == 0 ? "" : fmt::format("-{}", restarts_),
                     pack::kSuffix);
}

Outcome PackFile::open(bool look_again) {
  if (descriptor_ >= 0 && look_again && files_.size(descriptor_) != static_cast<std::int64_t>(size_)) abandon();
  if (descriptor_ >= 0) return {};

  const auto opened = open_in(files_, directory_, [&] { return files_.open_to_append(path()); });
  if (!opened) return opened.error();
  descriptor_ = *opened;
  ::flock(descriptor_, LOCK_EX | LOCK_NB);  // without it, readers take a growing pack for one that was cut short
  const std::int64_t size = files_.size(descriptor_);
  if (size < 0) {
    abandon();
    return write_failure(directory_, static_cast<int>(size));
  }
  if (size_ != static_cast<std::uint64_t>(size) || edition_ == 0) edition_ = new_edition();
  size_ = size;
  take_back_end();
  return {};
}

// With an end record in its middle, a pack that was cut off there would pass for whole.
void PackFile::take_back_end() {
  const Buffer entry = *encode(pack::FileEntry{.content = pack::Content::end});
  Buffer last(pack::kFrameSize + entry.size());
  if (size_ < pack::kFileHeadSize + last.size()) return;
  const std::uint64_t offset = size_ - last.size();
  const auto file = InputFile::open(path().c_str());
  const auto frame = file && file->read_at(offset, last) ? pack::frame_at(last, offset) : std::nullopt;
  if (frame && pack::is_entry_of(*frame, entry, offset) && files_.truncate(descriptor_, offset) == 0) size_ = offset;
}

Outcome PackFile::append(const pack::FileEntry& entry, std::span<const Bytes> payloads, const WriteRest& write_rest) {
  std::uint64_t count = 0;
  const auto write_record = [&]() -> Outcome {
    const auto encoded = encode(entry);
    if (!encoded) return {Status::datadump_tensor_invalid, encoded.error().message()};
    const Buffer file_head = size_ == 0 ? *encode(pack::FileHead{.version = pack::kVersion}) : Buffer();
    const auto frame = pack::frame_for(*encoded, size_ + file_head.size());
    if (!frame) return frame.error();
    std::vector<iovec> pieces{piece(file_head), piece(*frame), piece(*encoded)};
    std::ranges::transform(payloads, std::back_inserter(pieces), piece);
    if (Outcome done = write(pieces, count); !done || !write_rest) return done;
    return write_rest([&](Bytes bytes) {
      iovec whole = piece(bytes);
      return write(std::span(&whole, 1), count);
    });
  };
  try {
    if (Outcome done = write_record(); !done) {
      take_back();
      return done;
    }
  } catch (...) {
    take_back();
    throw;
  }
  size_ += count;
  written_ += count;
  return {};
}

Outcome PackFile::close(bool is_whole) {
  if (descriptor_ < 0) return {};
  Outcome marked = is_whole ? append({.content = pack::Content::end}, {}) : Outcome();
  const int closed = descriptor_ < 0 ? 0 : files_.close(std::exchange(descriptor_, -1));
  return marked && closed < 0 ? write_failure(directory_, closed) : marked;
}

Outcome PackFile::write(std::span<iovec> pieces, std::uint64_t& count) {
  for (const iovec& each : pieces) count += each.iov_len;
  return write_all(files_, descriptor_, pieces, directory_);
}

void PackFile::forget_places() { edition_ = new_edition(); }

void PackFile::take_back() {
  forget_places();
  if (files_.truncate(descriptor_, size_) < 0) abandon();
}

// What it ends in is not known, so the next record starts a file of its own.
void PackFile::abandon() {
  files_.close(std::exchange(descriptor_, -1));
  ++restarts_;
  edition_ = 0;
}

}  // namespace datadump::capture
