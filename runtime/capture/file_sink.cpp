#include "runtime/capture/file_sink.hpp"

#include <climits>
#include <tuple>

#include "runtime/capture/pending_file.hpp"
#include "runtime/format/mapping_csv.hpp"

namespace datadump::capture {
namespace {

// One system call for the whole file. The kernel checks the addresses as it copies.
Outcome write_in_place(PendingFile& file, const Record& record) {
  std::vector<iovec> pieces;
  pieces.reserve(1 + record.payloads.size());
  pieces.push_back(piece(record.head));
  for (const Region& payload : record.payloads) {
    if (payload.size > 0) pieces.push_back({pointer_to<void>(payload.address), payload.size});
  }
  return file.append(pieces);
}

Outcome write_content(PendingFile& file, const Record& record) {
  if (record.is_copy || record.payloads.empty() || record.device->includes_process()) {
    Outcome written = write_in_place(file, record);
    if (written.status() != Status::datadump_address_invalid) return written;
    // Some payload is on a device, or nowhere. Start again, one at a time.
    if (Outcome reopened = file.open(); !reopened) return reopened;
  }
  Outcome written = file.append(record.head);
  for (std::size_t part = 0; written && part < record.payloads.size(); ++part)
    written = record.read_part(part, [&](Bytes bytes) { return file.append(bytes); });
  return written;
}

// The row comes before the file has its number, so that no reader meets a number that it cannot look up.
Result<std::string> number_for(const std::string& long_name, PendingFile& file) {
  std::string number = fmt::to_string(std::hash<std::string>()(long_name));
  if (Outcome noted = file.append_beside(kMappingFileName, mapping_row(number, long_name)); !noted) return noted;
  return number;
}

}  // namespace

// As in CANN, the directory of a step is there even if each of its dumps failed.
void FileSink::give_up(const Record& record, const Outcome& /*why*/) {
  std::ignore = PendingFile(files_, record.step_directory()).open();
}

Result<std::optional<std::string>> FileSink::store(Record record) {
  if (record.columns)
    record.set_head(std::string(text_of(record.head)) + pack::statistics_text(record.parts, *record.columns));
  PendingFile file(files_, record.step_directory());
  if (Outcome opened = file.open(); !opened) return opened;
  if (Outcome written = write_content(file, record); !written) return written;
  auto path = file.commit([&](std::uint64_t clashes) {
    auto name = record.name(clashes);
    return name && name->size() > NAME_MAX ? number_for(*name, file) : name;
  });
  if (!path) return path.error();

  ++records_;
  const std::uint64_t blocks = (record.head.size() + record.payload_size() + kDiskBlock - 1) / kDiskBlock;
  bytes_ += (blocks + (file.has_made_directory() ? 1 : 0)) * kDiskBlock;
  return std::optional(std::move(*path));
}

}  // namespace datadump::capture
