#include "runtime/store/remark.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "runtime/format/mark.hpp"
#include "runtime/format/stop_note.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

// A writer deletes its mark before it gives up the lock.
bool has_live_writer(const InputFile& mark) {
  if (::flock(mark.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) return true;
  struct stat status {};
  return ::fstat(mark.descriptor(), &status) == 0 && status.st_nlink == 0;
}

Remark read_mark(const std::string& path) {
  auto file = InputFile::open(path.c_str());
  if (file ? has_live_writer(*file) : file.error().kind() == ProblemKind::missing) {
    return {Remark::Kind::note, fmt::format("{} is still being written; it is read as far as it goes",
                                            std::filesystem::path(path).parent_path().native())};
  }
  const std::string text =
      file ? file->read_text(std::min<std::uint64_t>(file->size(), kMaxStopNoteSize)).value_or("") : "";
  const std::string_view reason =
      text.empty() ? "dumps are lost, and so is the reason, as on a full disk" : trimmed(text);
  return {Remark::Kind::holes, fmt::format("the run is incomplete, as {} says: {}", path, reason)};
}

}  // namespace

std::vector<Remark> read_marks(const Listing& listing) {
  std::vector<Remark> remarks;
  for (const ListedFile& mark : listing.marks) {
    Remark& remark = remarks.emplace_back(read_mark(*mark.path));
    const MarkName name = MarkName::parse(mark.name());
    remark.directory = listing.directories[mark.directory];
    if (!name.below.empty()) remark.directory.append(remark.directory.empty() ? "" : "/").append(name.below);
    remark.time_us = name.time_us;
  }
  return remarks;
}

Remark stop_note_remark(std::string_view name, std::string_view text, std::string_view where) {
  consume_prefix(name, kStopNotePrefix);
  consume_suffix(name, kStopNoteSuffix);
  return {.kind = Remark::Kind::cut_short,
          .text = fmt::format("the run is cut short in {}: {}", where, trimmed(text.substr(0, kMaxStopNoteSize))),
          .time_us = parse_number<std::uint64_t>(name).value_or(0)};
}

}  // namespace datadump::store
