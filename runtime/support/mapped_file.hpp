#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "runtime/support/bytes.hpp"
#include "runtime/support/input_file.hpp"

namespace datadump {

// All of a regular file, read as it is touched. The file may grow meanwhile, but must not shrink.
class MappedFile {
 public:
  // Fails as InputFile does.
  static Result<MappedFile> open(const std::filesystem::path& path) {
    const auto file = InputFile::open(path);
    if (!file) return file.error();
    if (file->size() == 0) return MappedFile({});
    const void* start = ::mmap(nullptr, file->size(), PROT_READ, MAP_PRIVATE, file->descriptor(), 0);
    if (start == MAP_FAILED) {
      const int error = errno;
      return Outcome(Status::invalid_param, errno_text(error), ProblemKind::unreadable, file->path());
    }
    return MappedFile({static_cast<const std::byte*>(start), file->size()});
  }

  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MappedFile& operator=(MappedFile&&) = delete;
  ~MappedFile() {
    if (!bytes_.empty()) ::munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
  }

  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  explicit MappedFile(Bytes bytes) : bytes_(bytes) {}

  Bytes bytes_;
};

}  // namespace datadump
