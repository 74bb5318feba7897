#include "runtime/commands/transfer.hpp"

#include <algorithm>

#include "runtime/format/mapping_csv.hpp"
#include "runtime/format/pack.hpp"
#include "runtime/store/remark.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "runtime/support/tree_walk.hpp"

namespace datadump::packing {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kCopiedAtOnce = std::uint64_t{1} << 20;

std::uint64_t size_of_file(const std::string& path) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

// They go on saying what the source lacks.
Outcome copy_marks(Transfer& transfer) {
  const store::Listing& listing = transfer.listing;
  std::vector<store::Remark> remarks = store::read_marks(listing);
  for (std::size_t i = 0; i < remarks.size(); ++i) {
    const store::ListedFile& mark = listing.marks[i];
    const bool is_live = remarks[i].kind == store::Remark::Kind::note;
    (is_live ? transfer.summary.notes : transfer.inherited_errors).push_back(std::move(remarks[i].text));
    if (is_live) continue;
    const std::string text = read_whole_file(*mark.path, kCopiedAtOnce).value_or("");
    Outcome written =
        write_whole_file(transfer.directory / listing.directories[mark.directory] / mark.name(), bytes_of(text));
    if (!written) return written;
  }
  return {};
}

}  // namespace

std::optional<std::uint64_t> step_of(const fs::path& directory) {
  const auto step = parse_number<std::uint64_t>(directory.filename().native());
  return step && fmt::to_string(*step) == directory.filename().native() ? step : std::nullopt;
}

Result<Transfer> Transfer::begin(const fs::path& source, const fs::path& directory, std::string_view command) {
  auto listing = store::list_files(source);
  if (!listing) return listing.error();
  if (listing->files.empty()) return refuse("{}: no dump found", source.native());
  std::error_code error;
  if (fs::exists(directory, error) && !(fs::is_directory(directory, error) && fs::is_empty(directory, error)))
    return refuse("{} is in the way: the result needs a new or empty directory", directory.native());

  Transfer transfer{std::move(*listing), directory};
  const store::Listing& listed = transfer.listing;
  transfer.summary.errors = listed.errors;
  std::vector<bool> has_files(listed.directories.size());
  std::set<fs::path> models;
  for (const store::ListedFile& file : listed.files) {
    Sources::current()->add(*file.path);  // now, since the first file that is written may hold any of them
    transfer.summary.bytes_read += size_of_file(*file.path);
    const bool is_pack = pack::is_pack_name(file.name());
    if (has_files[file.directory] && !is_pack) continue;
    has_files[file.directory] = true;
    const fs::path own = listed.directories[file.directory];
    models.insert(directory / (!is_pack && step_of(own) ? own.parent_path() : own));
  }
  auto marks = store::Unfinished::begin(models, command);
  if (!marks) return marks.error();
  transfer.marks = std::move(*marks);
  if (Outcome copied = copy_marks(transfer); !copied) return copied;
  const fs::path root = listed.files[0].path->substr(0, listed.root_size);
  for (std::size_t i = 0; i < listed.directories.size(); ++i) {
    if (Outcome made = has_files[i] ? Outcome() : make_directories(directory / listed.directories[i]); !made)
      return made;
    const fs::path mapping = root / listed.directories[i] / kMappingFileName;
    const bool is_needed = !listed.is_file || !listed.files[0].mapped_name.empty();
    if (std::error_code absent; !is_needed || !fs::exists(mapping, absent)) continue;
    if (Outcome copied = transfer.copy_file(mapping); !copied) return copied;
  }
  return transfer;
}

Outcome Transfer::copy_file(const std::string& path) {
  const auto leave_out = [&](const Outcome& why) {
    summary.errors.push_back(why.in(path).reason());
    return Outcome();
  };
  auto from = InputFile::open(path.c_str());
  if (!from) return leave_out(from.error());
  auto to = OutputFile::create(directory / path.substr(listing.root_size));
  if (!to) return to.error();
  for (Buffer piece; from->remaining() > 0;) {
    piece.resize(std::min(from->remaining(), kCopiedAtOnce));
    if (const Outcome read = from->read(piece); !read) return leave_out(read);
    if (Outcome written = to->write(piece); !written) return written;
  }
  ++summary.copied_files;
  return to->commit();
}

Summary Transfer::finish() {
  if (summary.errors.empty()) marks.finish();
  summary.errors.insert(summary.errors.begin(), inherited_errors.begin(), inherited_errors.end());
  walk_tree(directory, {}, [&](const WalkedDirectory& each) {
    for (const std::string& path : each.files) summary.bytes_written += size_of_file(path);
  });
  return std::move(summary);
}

}  // namespace datadump::packing
