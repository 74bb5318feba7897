#include "runtime/support/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>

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

}  // namespace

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

Result<OutputFile> OutputFile::create(const std::filesystem::path& path) {
  OutputFile file(path);
  struct stat status {};
  // /dev/stdout leads to a regular file when the shell has redirected it; that link must not be replaced.
  const bool is_stream = path.parent_path() == "/dev" || path.parent_path() == "/dev/fd";
  if (::stat(path.c_str(), &status) == 0 && (!S_ISREG(status.st_mode) || is_stream)) {
    file.descriptor_ = Descriptor(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY));
    if (!file.descriptor_) return file.cannot_write(errno);
    return file;
  }

  std::error_code error;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  if (error) return file.cannot_write(error.value());
  // A file without a name leaves nothing behind, however the process ends. NFS has none, and only /proc can name one.
  static const bool has_proc = ::access("/proc/self/fd", X_OK) == 0;
  if (has_proc)
    file.descriptor_ = Descriptor(::open((path.parent_path() / ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  file.is_nameless_ = static_cast<bool>(file.descriptor_);
  if (file.is_nameless_) return file;
  Outcome named = file.take_hidden_name([&](const char* name) {
    return (file.descriptor_ = Descriptor(::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))).get();
  });
  if (!named) return named;
  return file;
}

Result<OutputFile> OutputFile::create_in_place(const std::filesystem::path& path) {
  OutputFile file(path);
  file.descriptor_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.descriptor_) return file;
  const int error = errno;
  return Outcome(Status::invalid_param, errno_text(error), ProblemKind::unwritable, path.native());
}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      descriptor_(std::move(other.descriptor_)),
      is_nameless_(other.is_nameless_) {}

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

Outcome check_not_input(const std::filesystem::path& output, const std::filesystem::path& input) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(output, absent) || !std::filesystem::equivalent(output, input, absent))
    return {};
  return failure(Status::invalid_param, "{} is an input of this command, and is not replaced", output.native());
}

Outcome write_whole_file(const std::filesystem::path& path, Bytes bytes) {
  auto file = OutputFile::create(path);
  if (!file) return file.error();
  if (Outcome written = file->write(bytes); !written) return written;
  return file->commit();
}

Outcome write_new_file(const std::filesystem::path& path, Bytes head, Bytes body) {
  auto file = OutputFile::create_in_place(path);
  if (!file) return file.error();
  Outcome written = file->write(head, body);
  if (written) written = file->commit();
  if (!written) ::unlink(path.c_str());
  return written;
}

}  // namespace datadump
