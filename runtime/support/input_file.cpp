#include "runtime/support/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

namespace datadump {

Result<InputFile> InputFile::open(const char* path) {
  InputFile file;
  file.descriptor_ = Descriptor(::open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));  // a pipe would wait
  struct stat status {};
  if (!file.descriptor_ || ::fstat(file.descriptor(), &status) != 0) {
    return Outcome(Status::invalid_param, errno_text(errno));
  }
  if (S_ISDIR(status.st_mode)) return Outcome(Status::invalid_param, errno_text(EISDIR));
  if (!S_ISREG(status.st_mode)) return Outcome(Status::invalid_param, "not a regular file");
  file.size_ = static_cast<std::uint64_t>(status.st_size);
  return file;
}

Outcome InputFile::read_at(std::uint64_t offset, std::span<std::byte> into) const {
  const bool inside = offset <= size_ && into.size() <= size_ - offset;
  while (!into.empty()) {
    const ssize_t got = inside ? ::pread(descriptor(), into.data(), into.size(), static_cast<off_t>(offset)) : 0;
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return {Status::invalid_param, got < 0 ? errno_text(errno) : "the file ends too early"};
    offset += got;
    into = into.subspan(got);
  }
  return {};
}

Outcome InputFile::read(std::span<std::byte> into) {
  Outcome filled = read_at(position_, into);
  if (filled) position_ += into.size();
  return filled;
}

Result<std::string> InputFile::read_text(std::size_t size) {
  std::string text(size, '\0');
  if (Outcome filled = read(std::as_writable_bytes(std::span(text))); !filled) return filled;
  return text;
}

Result<std::string> read_whole_file(const std::filesystem::path& path, std::uint64_t max_size) {
  auto file = InputFile::open(path);
  if (!file) return file.error();
  if (file->size() > max_size) {
    return failure(Status::invalid_param, "it has {} bytes; the limit is {}", file->size(), max_size);
  }
  return file->read_text(file->size());
}

}  // namespace datadump
