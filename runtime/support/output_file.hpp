#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "runtime/support/bytes.hpp"
#include "runtime/support/descriptor.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump {

// A result that a command writes. It has a hidden name until commit() puts it in place of any older file, so
// a failure leaves no half file and destroys nothing. Failures name the path.
class OutputFile {
 public:
  // Makes the directories that it needs. A device or a pipe, such as /dev/stdout, is written directly.
  static Result<OutputFile> create(const std::filesystem::path& path);

  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  // Not buffered.
  Outcome write(Bytes bytes);
  Outcome write(std::string_view text) { return write(bytes_of(text)); }
  // Any thread may call it. It does not move the place where write() goes on.
  Outcome write_at(std::uint64_t offset, Bytes bytes) const;

  Outcome commit();

 private:
  explicit OutputFile(std::filesystem::path path) : path_(std::move(path)) {}
  Outcome cannot_write(int error) const;

  std::filesystem::path path_;
  std::string temporary_;  // empty if there is nothing to rename or to remove
  Descriptor descriptor_;
};

Outcome write_whole_file(const std::filesystem::path& path, Bytes bytes);

}  // namespace datadump
