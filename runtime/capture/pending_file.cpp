#include "runtime/capture/pending_file.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "runtime/format/file_name.hpp"
#include "runtime/support/input_file.hpp"

namespace datadump::capture {
namespace {

// Far more than a frozen clock or the leftovers of killed processes cause; it only bounds the loops.
constexpr std::uint64_t kMaxClashes = 1'000'000;

// As a write that met a full disk leaves it.
bool ends_in_mid_line(const std::string& path) {
  const auto file = InputFile::open(path.c_str());
  std::byte last{};
  return file && file->size() > 0 && file->read_at(file->size() - 1, {&last, 1}) && last != std::byte{'\n'};
}

}  // namespace

PendingFile::~PendingFile() {
  try {
    discard();
  } catch (...) {
    // The caller's FileSystem threw. The dump has already failed, and what is left has a name that readers skip.
  }
}

Outcome PendingFile::open() {
  discard();
  int attempts = 0;
  const auto opened = open_in(files_, directory_, [&] { return ++attempts, create(); });
  has_made_directory_ = has_made_directory_ || attempts > 1;
  return opened ? Outcome() : opened.error();
}

int PendingFile::create() {
  static const pid_t process_id = ::getpid();  // a forked child shares it, and steps over its parent's names
  static std::atomic<std::uint64_t> serial = 0;
  int result = -EEXIST;
  for (std::uint64_t clashes = 0; result == -EEXIST && clashes < kMaxClashes; ++clashes) {
    std::string path = path_of(partial_file_name(process_id, serial++));
    result = files_.create(path);
    if (result >= 0) {
      descriptor_ = result;
      partial_path_ = std::move(path);
    }
  }
  return result;
}

Outcome PendingFile::append(std::span<iovec> pieces) { return write_all(files_, descriptor_, pieces, directory_); }

Outcome PendingFile::append(Bytes bytes) {
  iovec whole = piece(bytes);
  return append(std::span(&whole, 1));
}

Outcome PendingFile::append_beside(std::string_view name, std::string_view line) {
  const std::string path = path_of(name);
  const std::string text = fmt::format("{}{}", ends_in_mid_line(path) ? "\n" : "", line);
  const int descriptor = files_.open_to_append(path);
  if (descriptor < 0) return write_failed(descriptor).in(name);
  const iovec whole = piece(bytes_of(text));
  const std::int64_t written = files_.write(descriptor, std::span(&whole, 1));
  const int closed = files_.close(descriptor);
  if (written != std::ssize(text)) return write_failed(written < 0 ? static_cast<int>(written) : -ENOSPC).in(name);
  return closed < 0 ? write_failed(closed).in(name) : Outcome();
}

Result<std::string> PendingFile::commit(const std::function<Result<std::string>(std::uint64_t)>& name) {
  if (const int result = files_.close(std::exchange(descriptor_, -1)); result < 0) return write_failed(result);
  int result = -EEXIST;
  for (std::uint64_t clashes = 0; result == -EEXIST && clashes < kMaxClashes; ++clashes) {
    const auto candidate = name(clashes);
    if (!candidate) return candidate.error();
    std::string path = path_of(*candidate);
    result = files_.rename_without_replacing(partial_path_, path);
    if (result == 0) {
      partial_path_.clear();
      return path;
    }
  }
  return write_failed(result);
}

std::string PendingFile::path_of(std::string_view name) const {
  std::string path;
  path.reserve(directory_.size() + 1 + name.size());
  path.append(directory_).append(1, '/').append(name);
  return path;
}

void PendingFile::discard() {
  if (descriptor_ >= 0) files_.close(std::exchange(descriptor_, -1));
  if (!partial_path_.empty()) files_.remove(std::exchange(partial_path_, {}));
}

Outcome PendingFile::write_failed(int result) const { return write_failure(directory_, result); }

}  // namespace datadump::capture
