#include "tests/soak/faults.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <span>
#include <utility>
#include <vector>

#include "runtime/support/text.hpp"

namespace datadump::soak {
namespace {

static_assert(kStreams <= 10, "a stream's directory is told by one digit");

std::string stream_prefix;
std::array<std::atomic<Injection*>, kStreams> armed;

// The file that this thread last opened to write, if a fault was armed for it.
struct OpenFile {
  int descriptor = -1;
  Injection* injection = nullptr;
  bool appends = false;
};
thread_local OpenFile open_file;

Injection* injection_at(std::string_view path) {
  if (stream_prefix.empty() || !consume_prefix(path, stream_prefix)) return nullptr;
  return armed[path.front() - '0'];
}

bool fires(Injection* injection, Fault fault) {
  if (injection == nullptr || !injection->is(fault)) return false;
  return injection->fired = true;
}

int fail_with(int error) {
  errno = error;
  return -1;
}

// The function that one of ours stands in front of: libc's, or a sanitizer's, which has to see every descriptor.
void* find_next(const char* name) {
  void* const interceptor = ::dlsym(RTLD_DEFAULT, (std::string("__interceptor_") + name).c_str());
  return interceptor != nullptr ? interceptor : ::dlsym(RTLD_NEXT, name);
}

template <auto kOurs>
auto next(const char* name) {
  static const auto function = reinterpret_cast<decltype(kOurs)>(find_next(name));
  return function;
}

ssize_t write_all(int descriptor, std::span<const iovec> pieces) {
  return next<::writev>("writev")(descriptor, pieces.data(), static_cast<int>(pieces.size()));
}

ssize_t write_at_most(int descriptor, std::span<const iovec> pieces, std::uint64_t limit) {
  std::vector<iovec> shortened(pieces.begin(), pieces.end());
  for (iovec& piece : shortened) {
    piece.iov_len = std::min(piece.iov_len, limit);
    limit -= piece.iov_len;
  }
  return write_all(descriptor, shortened);
}

ssize_t write_with_fault(const OpenFile& file, std::span<const iovec> pieces) {
  Injection* const injection = file.injection;
  if (file.appends) {
    if (!fires(injection, Fault::torn_row)) return write_all(file.descriptor, pieces);
    return write_at_most(file.descriptor, pieces, 1 + injection->bytes % 200);  // a row is longer than a file name
  }
  if (fires(injection, Fault::write_error)) return fail_with(EIO);
  if (!injection->fired && fires(injection, Fault::interrupted)) return fail_with(EINTR);
  if (fires(injection, Fault::short_writes)) return write_at_most(file.descriptor, pieces, 1 + injection->bytes / 4);
  if (!injection->is(Fault::disk_full)) return write_all(file.descriptor, pieces);

  if (injection->bytes == 0 && fires(injection, Fault::disk_full)) return fail_with(ENOSPC);
  const ssize_t written = write_at_most(file.descriptor, pieces, injection->bytes);
  if (written > 0) injection->bytes -= written;
  return written;
}

}  // namespace

void set_dump_root(std::string root) { stream_prefix = std::move(root) + "/stream"; }
std::string directory_of(std::uint16_t stream) { return stream_prefix + std::to_string(stream); }
void arm(std::uint16_t stream, Injection* injection) { armed[stream] = injection; }

}  // namespace datadump::soak

using namespace datadump::soak;

#pragma GCC visibility push(default)
extern "C" {

int mkdir(const char* path, mode_t mode) noexcept {
  if (fires(injection_at(path), Fault::no_directory)) return fail_with(ENOSPC);
  return next<::mkdir>("mkdir")(path, mode);
}

// Meson builds with 64-bit file offsets, so this is what a call of open() binds to.
int open64(const char* path, int flags, ...) {
  std::va_list arguments;
  va_start(arguments, flags);
  const bool creates = (flags & O_CREAT) != 0;
  const mode_t mode = creates || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);

  Injection* const injection = creates ? injection_at(path) : nullptr;
  if (fires(injection, Fault::no_descriptor)) return fail_with(EMFILE);
  const int descriptor = next<::open64>("open64")(path, flags, mode);
  if (creates) open_file = {descriptor, injection, (flags & O_APPEND) != 0};
  return descriptor;
}

ssize_t writev(int descriptor, const iovec* pieces, int count) {
  const std::span all(pieces, count);
  const bool is_armed = descriptor == open_file.descriptor && open_file.injection != nullptr;
  return is_armed ? write_with_fault(open_file, all) : write_all(descriptor, all);
}

// As on NFS, which reports a failed write here. The descriptor is gone all the same.
int close(int descriptor) {
  Injection* const injection = descriptor == open_file.descriptor ? std::exchange(open_file, {}).injection : nullptr;
  const int result = next<::close>("close")(descriptor);
  return fires(injection, Fault::close_error) ? fail_with(EIO) : result;
}

int renameat2(int from_directory, const char* from, int to_directory, const char* to, unsigned flags) noexcept {
  if (fires(injection_at(from), Fault::rename_error)) return fail_with(EIO);
  if (fires(injection_at(from), Fault::no_rename_flag)) return fail_with(EINVAL);
  return next<::renameat2>("renameat2")(from_directory, from, to_directory, to, flags);
}

}  // extern "C"
#pragma GCC visibility pop
