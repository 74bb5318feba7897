#include "runtime/support/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>

#include "runtime/support/refuse.hpp"
#include "runtime/support/sources.hpp"

namespace datadump {
namespace {

std::atomic<std::uint64_t> hidden_names = 0;

// Returns 0 or an errno. `write_some` is given what remains and how much is done.
template <class WriteSome>
int write_fully(Bytes bytes, WriteSome write_some) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t written = write_some(bytes.subspan(done), done);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return written < 0 ? errno : ENOSPC;
    done += written;
  }
  return 0;
}

constexpr const char* kStampName = "user.datadump";

std::string stamp_for(const struct stat& status) {
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

// Where the file system has no extended attributes, the file can later be replaced only by its own content.
void add_stamp(int file) {
  struct stat status {};
  if (::fstat(file, &status) != 0) return;
  const std::string stamp = stamp_for(status);
  ::fsetxattr(file, kStampName, stamp.data(), stamp.size(), 0);
}

bool has_stamp(const std::filesystem::path& path, const struct stat& status) {
  std::array<char, 64> stamp{};
  const ssize_t size = ::getxattr(path.c_str(), kStampName, stamp.data(), stamp.size());
  return size > 0 && std::string_view(stamp.data(), size) == stamp_for(status);
}

// Not as an InputFile, which would make it a source.
Descriptor open_to_look(const std::filesystem::path& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

std::string text_at(int file, off_t offset, std::size_t size) {
  std::string text(size, '\0');
  text.resize(std::max<ssize_t>(::pread(file, text.data(), size, offset), 0));
  return text;
}

bool has_same_content(int file, const std::filesystem::path& path) {
  constexpr std::size_t kPiece = 1 << 20;
  const Descriptor other = open_to_look(path);
  const off_t size = ::lseek(file, 0, SEEK_END);
  bool is_same = other && ::lseek(other.get(), 0, SEEK_END) == size;
  for (off_t offset = 0; is_same && offset < size; offset += kPiece) {
    const std::string ours = text_at(file, offset, kPiece);
    is_same = !ours.empty() && ours == text_at(other.get(), offset, kPiece);
  }
  return is_same;
}

// /dev/stdout leads to a regular file when the shell has redirected it; that link must not be replaced.
bool is_stream(const std::filesystem::path& path, const struct stat& status) {
  return !S_ISREG(status.st_mode) || path.parent_path() == "/dev" || path.parent_path() == "/dev/fd";
}

bool is_source(const struct stat& status) { return Sources::current() != nullptr && Sources::current()->has(status); }

// Another group must not get the old one's permissions.
void take_over_mode(int file, const struct stat& old) {
  const bool has_group = ::fchown(file, old.st_uid, old.st_gid) == 0 || ::fchown(file, -1U, old.st_gid) == 0;
  ::fchmod(file, old.st_mode & (has_group ? 0777 : 0707));
}

}  // namespace

Outcome check_output(const std::filesystem::path& path, Signature signature) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || is_stream(path, status)) return {};
  // A report may lie among the dumps. It is then opened too, and found to be none.
  if (signature && text_at(open_to_look(path).get(), 0, signature->size()) == *signature) return {};
  const auto stays = [&](std::string_view why) {
    return refuse("{} {}", path.native(), why).of_file(path.native(), ProblemKind::unwritable);
  };
  if (status.st_size == 0) return {};
  if (is_source(status)) return stays("is an input of this command, and is not replaced");
  if (!signature && has_stamp(path, status)) return {};
  return stays("is not an earlier output of this command, and is not replaced; delete it, or write elsewhere");
}

Outcome make_directories(const std::filesystem::path& directory) {
  std::error_code error;
  if (directory.empty() || std::filesystem::is_directory(directory, error)) return {};
  if (Outcome made = make_directories(directory.parent_path()); !made) return made;
  const int failed = ::mkdir(directory.c_str(), allowed_mode(directory)) == 0 ? 0 : errno;
  if (failed == 0 || std::filesystem::is_directory(directory, error)) return {};
  return refuse("cannot make {}: {}", directory.native(), errno_text(failed == EEXIST ? ENOTDIR : failed))
      .of_file(directory.native(), ProblemKind::unwritable);
}

template <class Take>
Outcome OutputFile::take_hidden_name(Take take) {
  while (temporary_.empty()) {
    std::string name = path_.parent_path() / fmt::format(".datadump-output-{}-{}", ::getpid(), ++hidden_names);
    if (take(name.c_str()) >= 0) {
      temporary_ = std::move(name);
    } else if (errno != EEXIST) {
      return cannot_write(errno);
    }
  }
  return {};
}

Result<OutputFile> OutputFile::create(const std::filesystem::path& path, Signature signature) {
  OutputFile file(path);
  struct stat old {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists && is_stream(path, old)) {
    file.descriptor_ = Descriptor(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY));
    if (!file.descriptor_) return file.cannot_write(errno);
    return file;
  }
  if (exists) file.refusal_ = check_output(path, signature);
  if (!file.refusal_ && is_source(old)) return file.refusal_;
  if (const Outcome made = make_directories(path.parent_path()); !made)
    return refuse(ProblemKind::unwritable, "cannot write {}: {}", path.native(), made.reason()).of_file(path.native());
  if (Outcome opened = file.open_hidden(exists ? 0600 : 0666 & allowed_mode(path)); !opened) return opened;
  if (exists) take_over_mode(file.descriptor_.get(), old);
  file.needs_stamp_ = !signature;
  return file;
}

// A file without a name leaves nothing behind, however the process ends. NFS has none, and only /proc can name one.
Outcome OutputFile::open_hidden(mode_t mode) {
  static const bool has_proc = ::access("/proc/self/fd", X_OK) == 0;
  if (has_proc)
    descriptor_ = Descriptor(::open((path_.parent_path() / ".").c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, mode));
  is_nameless_ = static_cast<bool>(descriptor_);
  if (is_nameless_) return {};
  return take_hidden_name([&](const char* name) {
    return (descriptor_ = Descriptor(::open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode))).get();
  });
}

Result<OutputFile> OutputFile::create_in_place(const std::filesystem::path& path) {
  OutputFile file(path);
  const mode_t mode = 0666 & allowed_mode(path);
  file.descriptor_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.descriptor_) return file;
  const int error = errno;
  return Outcome(Status::invalid_param, errno_text(error), ProblemKind::unwritable, path.native());
}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      descriptor_(std::move(other.descriptor_)),
      is_nameless_(other.is_nameless_),
      needs_stamp_(other.needs_stamp_),
      refusal_(std::move(other.refusal_)) {}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

Outcome OutputFile::write(Bytes bytes) {
  const int error =
      write_fully(bytes, [&](Bytes rest, std::size_t) { return ::write(descriptor_.get(), rest.data(), rest.size()); });
  return error == 0 ? Outcome() : cannot_write(error);
}

Outcome OutputFile::write(Bytes head, Bytes body) {
  const auto piece = [](Bytes bytes) { return iovec{const_cast<std::byte*>(bytes.data()), bytes.size()}; };
  const std::array pieces{piece(head), piece(body)};
  const ssize_t written = ::writev(descriptor_.get(), pieces.data(), pieces.size());
  if (written < 0 && errno != EINTR) return cannot_write(errno);
  const auto done = static_cast<std::size_t>(std::max<ssize_t>(written, 0));
  const std::size_t of_head = std::min(done, head.size());
  const Outcome rest_of_head = write(head.subspan(of_head));
  return rest_of_head ? write(body.subspan(done - of_head)) : rest_of_head;
}

Outcome OutputFile::write_at(std::uint64_t offset, Bytes bytes) const {
  const int error = write_fully(bytes, [&](Bytes rest, std::size_t done) {
    return ::pwrite(descriptor_.get(), rest.data(), rest.size(), static_cast<off_t>(offset + done));
  });
  return error == 0 ? Outcome() : cannot_write(error);
}

Outcome OutputFile::commit() {
  if (!refusal_) return has_same_content(descriptor_.get(), path_) ? Outcome() : refusal_;
  if (needs_stamp_) add_stamp(descriptor_.get());
  if (std::exchange(is_nameless_, false)) {
    const std::string own = fmt::format("/proc/self/fd/{}", descriptor_.get());
    Outcome named = take_hidden_name(
        [&](const char* name) { return ::linkat(AT_FDCWD, own.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW); });
    if (!named) return named;
  }
  if (::close(descriptor_.release()) != 0) return cannot_write(errno);
  if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) return cannot_write(errno);
  temporary_.clear();
  return {};
}

Outcome OutputFile::cannot_write(int error) const {
  return failure(Status::invalid_param, "cannot write {}: {}", path_.native(), errno_text(error))
      .of_file(path_.native(), ProblemKind::unwritable);
}

Outcome write_whole_file(const std::filesystem::path& path, Bytes bytes, Signature signature) {
  auto file = OutputFile::create(path, signature);
  if (!file) return file.error();
  if (Outcome written = file->write(bytes); !written) return written;
  return file->commit();
}

Outcome write_new_file(const std::filesystem::path& path, Bytes head, Bytes body) {
  auto file = OutputFile::create_in_place(path);
  if (!file) return file.error();
  file->needs_stamp_ = true;
  Outcome written = file->write(head, body);
  if (written) written = file->commit();
  if (!written) ::unlink(path.c_str());
  return written;
}

}  // namespace datadump
