#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "runtime/support/descriptor.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump {

// A regular file. Failures are invalid_param, with a kind and a path; their reasons do not repeat the path.
// Nothing is buffered.
class InputFile {
 public:
  static Result<InputFile> open(const std::filesystem::path& path) { return open(path.c_str()); }
  static Result<InputFile> open(const char* path);

  // As it was when the file was opened.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  // Fills all of `into`, or fails. Any thread may call it.
  Outcome read_at(std::uint64_t offset, std::span<std::byte> into) const;

  // From front to back.
  [[nodiscard]] std::uint64_t remaining() const { return size_ - position_; }
  Outcome read(std::span<std::byte> into);
  Result<std::string> read_text(std::size_t size);

 private:
  std::string path_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
};

// All of a file. One of more than `max_size` bytes is refused unread.
Result<std::string> read_whole_file(const std::filesystem::path& path, std::uint64_t max_size);

}  // namespace datadump
