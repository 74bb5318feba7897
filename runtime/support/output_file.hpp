#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/support/bytes.hpp"
#include "runtime/support/descriptor.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump {

// What every file of one kind of output begins with, so that an earlier one can be told from a file of the user's.
// An array has no room for that. It gets a stamp, in an extended attribute, which holds until the file is changed.
using Signature = std::optional<std::string_view>;

// Fails unless the path is free, or has an empty file or an earlier output of the same kind that is none of the
// Sources. A command asks before its work; OutputFile asks again.
Outcome check_output(const std::filesystem::path& path, Signature signature);

// A file that is being written. Failures are invalid_param and unwritable, and their reasons name the path.
class OutputFile {
 public:
  // The file has no name, or a hidden one, until commit() puts it in place, so a failure leaves no half file and
  // destroys nothing. Makes the directories that it needs. A device or a pipe, such as /dev/stdout, is written
  // directly.
  //
  // An older file is replaced only as check_output() allows, or by its own content, and passes on its mode. A new file
  // is no more open than the Sources.
  static Result<OutputFile> create(const std::filesystem::path& path, Signature signature = std::nullopt);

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
  friend Outcome write_new_file(const std::filesystem::path& path, Bytes head, Bytes body);

  explicit OutputFile(std::filesystem::path path) : path_(std::move(path)) {}
  // Calls `take` with hidden names beside the file, until it does not fail with EEXIST.
  template <class Take>
  Outcome take_hidden_name(Take take);
  Outcome open_hidden(mode_t mode);
  Outcome cannot_write(int error) const;

  std::filesystem::path path_;
  std::string temporary_;  // empty if there is nothing to rename or to remove
  Descriptor descriptor_;
  bool is_nameless_ = false;
  bool needs_stamp_ = false;
  Outcome refusal_;  // why the older file stays, unless the new one turns out to be the same
};

Outcome write_whole_file(const std::filesystem::path& path, Bytes bytes, Signature signature = std::nullopt);

// With those above it. New ones are no more open than the Sources.
Outcome make_directories(const std::filesystem::path& directory);

// For thousands of small files, where a hidden name for each would double the time. Creates the file in place, fails as
// create_in_place() does, and removes it if it cannot be written whole.
Outcome write_new_file(const std::filesystem::path& path, Bytes head, Bytes body);

}  // namespace datadump
