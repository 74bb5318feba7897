#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>
#include <span>
#include <string>

namespace datadump::capture {

// The system calls that writing a dump needs; a test overrides one to make it fail.
// Each returns a negated errno on failure, and is safe to call from several threads.
class FileSystem {
 public:
  FileSystem() = default;
  // What it creates has no permission beyond those that are `allowed`.
  explicit FileSystem(mode_t allowed) : allowed_(allowed) {}
  virtual ~FileSystem() = default;

  virtual int make_directory(const std::string& path);
  // Returns a descriptor. Fails with EEXIST if anything, a dangling link included, has the name.
  virtual int create(const std::string& path);
  // Returns the descriptor of a file that no one sees, and that goes with the descriptor unless it is given a name.
  virtual int create_nameless(const std::string& directory);
  virtual int give_name(int descriptor, const std::string& path);
  // Returns a descriptor that writes at the end. Makes the file if need be, and follows no link.
  virtual int open_to_append(const std::string& path);
  // Returns how many bytes it took. Fails with EFAULT where the process cannot read them.
  virtual std::int64_t write(int descriptor, std::span<const iovec> pieces);
  virtual int close(int descriptor);
  // Fails with EEXIST if anything has the name `to`.
  virtual int rename_without_replacing(const std::string& from, const std::string& to);
  virtual int remove(const std::string& path);

  virtual int truncate(int descriptor, std::uint64_t size);
  // Fails with ENOENT for a file that has been deleted.
  virtual std::int64_t size(int descriptor);
  // The bytes that a user without privileges may still write on the disk that has `path`.
  virtual std::int64_t free_space(const std::string& path);

 private:
  mode_t allowed_ = 0777;
};

}  // namespace datadump::capture
