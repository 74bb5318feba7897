#include "runtime/capture/file_system.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "runtime/format/file_name.hpp"
#include "runtime/support/bytes.hpp"
#include "runtime/support/descriptor.hpp"

namespace datadump::capture {
namespace {

int rename_unless_taken(const char* from, const char* to) {
#if __GLIBC_PREREQ(2, 28)
  return ::renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
#else  // the portable plugin
  constexpr unsigned kNoReplace = 1;
  return static_cast<int>(::syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, kNoReplace));
#endif
}

template <class Call>
auto or_errno(Call call) {
  const auto result = TEMP_FAILURE_RETRY(call());
  return static_cast<decltype(call())>(result < 0 ? -errno : result);
}

bool is_unsupported(int result) {
  return result == -EINVAL || result == -ENOSYS || result == -EOPNOTSUPP || result == -EPERM;
}

}  // namespace

int FileSystem::make_directory(const std::string& path) {
  return or_errno([&] { return ::mkdir(path.c_str(), 0750 & allowed_); });
}

int FileSystem::create(const std::string& path) {
  return or_errno([&] { return ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666 & allowed_); });
}

int FileSystem::create_nameless(const std::string& directory) {
  return or_errno([&] { return ::open(directory.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666 & allowed_); });
}

int FileSystem::give_name(int descriptor, const std::string& path) {
  const std::string own = "/proc/self/fd/" + std::to_string(descriptor);
  return or_errno([&] { return ::linkat(AT_FDCWD, own.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW); });
}

int FileSystem::open_to_append(const std::string& path) {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;  // a pipe must not block
  return or_errno([&] { return ::open(path.c_str(), kFlags, 0666 & allowed_); });
}

std::int64_t FileSystem::write(int descriptor, std::span<const iovec> pieces) {
  const auto count = static_cast<int>(std::min<std::size_t>(pieces.size(), IOV_MAX));
  return or_errno([&] { return ::writev(descriptor, pieces.data(), count); });
}

int FileSystem::close(int descriptor) { return ::close(descriptor) == 0 || errno == EINTR ? 0 : -errno; }

int FileSystem::rename_without_replacing(const std::string& from, const std::string& to) {
  int result = or_errno([&] { return rename_unless_taken(from.c_str(), to.c_str()); });
  if (!is_unsupported(result)) return result;

  // NFS and older kernels lack that flag, but a new link does not replace either.
  result = or_errno([&] { return ::link(from.c_str(), to.c_str()); });
  if (result == 0) remove(from);
  if (!is_unsupported(result)) return result;

  // Mounted object stores have neither. There, only one process can create the claim to a name.
  const std::string claim =
      to.substr(0, to.rfind('/') + 1) + partial_file_name(0, std::hash<std::string>()(to.substr(to.rfind('/') + 1)));
  const Descriptor claimed(result = create(claim));
  if (!claimed) return result;
  struct stat existing {};
  result =
      ::lstat(to.c_str(), &existing) == 0 ? -EEXIST : or_errno([&] { return std::rename(from.c_str(), to.c_str()); });
  remove(claim);
  return result;
}

int FileSystem::remove(const std::string& path) {
  return or_errno([&] { return ::unlink(path.c_str()); });
}

int FileSystem::truncate(int descriptor, std::uint64_t size) {
  return or_errno([&] { return ::ftruncate(descriptor, static_cast<off_t>(size)); });
}

std::int64_t FileSystem::size(int descriptor) {
  struct stat status {};
  if (const int result = or_errno([&] { return ::fstat(descriptor, &status); }); result < 0) return result;
  return status.st_nlink == 0 ? -ENOENT : status.st_size;
}

std::int64_t FileSystem::free_space(const std::string& path) {
  struct statvfs status {};
  if (const int result = or_errno([&] { return ::statvfs(path.c_str(), &status); }); result < 0) return result;
  return static_cast<std::int64_t>(std::min<ddgen::Exact>(ddgen::exact(status.f_bavail) * status.f_frsize, INT64_MAX));
}

}  // namespace datadump::capture
