#include "runtime/capture/writing.hpp"

#include <cerrno>

namespace datadump::capture {
namespace {

Outcome make_path(FileSystem& files, const std::string& directory) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = directory.find('/', end + 1);
    const std::string path = directory.substr(0, end);
    if (const int result = files.make_directory(path); result < 0 && result != -EEXIST) {
      return failure(Status::datadump_create_dir_failed, "cannot create directory {}: {}", path, errno_text(-result));
    }
  }
  return {};
}

}  // namespace

Result<int> open_in(FileSystem& files, const std::string& directory, const std::function<int()>& open) {
  if (directory.find('\0') != std::string::npos) {
    return failure(Status::datadump_create_dir_failed, "the path {} has a NUL byte in it", directory);
  }
  if (const int descriptor = open(); descriptor >= 0) return descriptor;
  if (Outcome made = make_path(files, directory); !made) return made;
  const int result = open();
  if (result >= 0) return result;
  return failure(Status::datadump_open_file_failed, "cannot create a file in {}: {}", directory, errno_text(-result));
}

Outcome write_all(FileSystem& files, int descriptor, std::span<iovec> pieces, const std::string& directory) {
  for (std::size_t taken = 0;;) {
    for (; !pieces.empty() && taken >= pieces.front().iov_len; pieces = pieces.subspan(1)) {
      taken -= pieces.front().iov_len;
    }
    if (pieces.empty()) return {};
    pieces.front() = {pointer_to<void>(address_of(pieces.front().iov_base) + taken), pieces.front().iov_len - taken};

    const std::int64_t result = files.write(descriptor, pieces);
    // EINVAL is how the kernel refuses a length beyond any address space.
    if (result == -EFAULT || result == -EINVAL) return {Status::datadump_address_invalid, "cannot read the tensor"};
    if (result <= 0) return write_failure(directory, result == 0 ? -EIO : static_cast<int>(result));
    taken = static_cast<std::size_t>(result);
  }
}

Outcome write_failure(const std::string& directory, int result) {
  return failure(Status::datadump_write_file_failed, "cannot write a file in {}: {}", directory, errno_text(-result));
}

}  // namespace datadump::capture
