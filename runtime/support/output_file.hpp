#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "runtime/support/bytes.hpp"
#include "runtime/support/descriptor.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump {

// A file that is being written. Failures are invalid_param and unwritable, and their reasons name the path.
class OutputFile {
 public:
  // The file has no name, or a hidden one, until commit() puts it in place of any older one, so a failure leaves no
  // half file and destroys nothing. Makes the directories that it needs. A device or a pipe, such as /dev/stdout, is
  // written directly.
  static Result<OutputFile> create(const std::filesystem::path& path);

  // For a file that must be readable while it grows, and after a crash: it has its name at once, and stays without
  // commit(). It never replaces a file or follows a link, and makes no directory. The reason of a failure is only the
  // system's, so the caller says what the file was for.
  static Result<OutputFile> create_in_place(const std::filesystem::path& path);

  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  // Not buffered.
  Outcome write(Bytes bytes);
  Outcome write(std::string_view text) { return write(bytes_of(text)); }
  // Both with one system call, as a rule.
  Outcome write(Bytes head, Bytes body);
  // Any thread may call it. It does not move the place where write() goes on.
  Outcome write_at(std::uint64_t offset, Bytes bytes) const;

  Outcome commit();

 private:
  explicit OutputFile(std::filesystem::path path) : path_(std::move(path)) {}
  // Calls `take` with hidden names beside the file, until it does not fail with EEXIST.
  template <class Take>
  Outcome take_hidden_name(Take take);
  Outcome cannot_write(int error) const;

  std::filesystem::path path_;
  std::string temporary_;  // empty if there is nothing to rename or to remove
  Descriptor descriptor_;
  bool is_nameless_ = false;
};

// Fails if the two paths lead to one regular file. Either may be empty.
Outcome check_not_input(const std::filesystem::path& output, const std::filesystem::path& input);

Outcome write_whole_file(const std::filesystem::path& path, Bytes bytes);

// For thousands of small files, where a hidden name for each would double the time. Creates the file in place, fails as
// create_in_place() does, and removes it if it cannot be written whole.
Outcome write_new_file(const std::filesystem::path& path, Bytes head, Bytes body);

}  // namespace datadump
