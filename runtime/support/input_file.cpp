#include "runtime/support/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "runtime/support/refuse.hpp"
#include "runtime/support/sources.hpp"

namespace datadump {

Result<InputFile> InputFile::open(const char* path) {
  InputFile file;
  file.path_ = path;
  file.descriptor_ = Descriptor(::open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));  // a pipe would wait
  struct stat status {};
  if (!file.descriptor_ || ::fstat(file.descriptor(), &status) != 0) return read_failure(errno, path);
  if (S_ISDIR(status.st_mode)) return read_failure(EISDIR, path);
  if (!S_ISREG(status.st_mode)) return refuse(ProblemKind::unreadable, "not a regular file").of_file(path);
  if (Sources* sources = Sources::current()) sources->add(file.path_, status);
  file.size_ = static_cast<std::uint64_t>(status.st_size);
  return file;
}

Outcome InputFile::read_at(std::uint64_t offset, std::span<std::byte> into) const {
  const bool inside = offset <= size_ && into.size() <= size_ - offset;
  while (!into.empty()) {
    const ssize_t got = inside ? ::pread(descriptor(), into.data(), into.size(), static_cast<off_t>(offset)) : 0;
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return read_failure(errno, path_);
    if (got == 0) return refuse(ProblemKind::damaged, "the file ends too early").of_file(path_);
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
    return refuse(ProblemKind::too_large, "it has {} bytes; the limit is {}", file->size(), max_size)
        .of_file(file->path());
  }
  return file->read_text(file->size());
}

}  // namespace datadump
