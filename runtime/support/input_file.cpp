#include "runtime/support/input_file.hpp"

#include <cerrno>

namespace datadump {

Result<InputFile> InputFile::open(const std::filesystem::path& path) {
  // Asking for the size first turns away directories, and pipes that opening would wait for.
  std::error_code error;
  InputFile file;
  file.remaining_ = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) return Outcome(Status::invalid_param, "not a regular file");
  if (error) return Outcome(Status::invalid_param, error.message());
  file.file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!file.file_) return Outcome(Status::invalid_param, errno_text(errno));
  return file;
}

Outcome InputFile::read(std::span<std::byte> into) {
  if (into.empty()) return {};
  if (into.size() > remaining_ || std::fread(into.data(), 1, into.size(), file_.get()) != into.size()) {
    return {Status::invalid_param, std::ferror(file_.get()) != 0 ? errno_text(errno) : "the file ends too early"};
  }
  remaining_ -= into.size();
  return {};
}

Result<std::string> InputFile::read_text(std::size_t size) {
  std::string text(size, '\0');
  if (Outcome filled = read(std::as_writable_bytes(std::span(text))); !filled) return filled;
  return text;
}

}  // namespace datadump
