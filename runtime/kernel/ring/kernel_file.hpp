// Files of debug records.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "runtime/kernel/ring/records.hpp"
#include "runtime/support/log.hpp"

namespace datadump::ring {

enum class FileForm {
  ring,       // a block's head, then what was drained
  workspace,  // the older, fixed blocks
  image,      // ring blocks as they lay in device memory
};

std::string_view name(FileForm form);

// Nothing if the bytes are not a kernel file.
std::optional<FileForm> form_of(Bytes file);

// Hands over every record that can be read, and reports the others. An image gives its unread records.
void read_records(Bytes file, FileForm form, Sink& sink);

// asc_kernel_data_<kind>_<core>.bin
std::string saved_file_name(CoreKind kind, std::uint32_t core);

struct KernelFile {
  std::filesystem::path path;
  FileForm form = FileForm::ring;
};

struct Tally {
  std::uint64_t files = 0;
  std::uint64_t errors = 0;  // records and files that could not be read or written
};

using Visitor = std::function<void(const KernelFile&, const Source&, const Record&)>;

// Visits the records of `path`, or of the .bin files below it, with core 2 before core 10. Damage goes to `log` with
// its file and offset, and so do dropped records. Fails if there is no kernel file.
Result<Tally> visit_kernel_files(const std::filesystem::path& path, const Visitor& visit, const Log& log);

// Whether a .bin or .img file has the name or the content of a kernel file. The ring's magic number alone is too
// short to go by.
bool is_kernel_file(const std::filesystem::path& path);

}  // namespace datadump::ring
