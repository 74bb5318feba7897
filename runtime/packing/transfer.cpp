#include "runtime/packing/transfer.hpp"

#include <algorithm>

#include "runtime/format/mapping_csv.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/support/refuse.hpp"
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

}  // namespace

Result<Transfer> Transfer::begin(const fs::path& source, const fs::path& directory) {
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
  for (const store::ListedFile& file : listed.files) {
    has_files[file.directory] = true;
    transfer.summary.bytes_read += size_of_file(*file.path);
  }
  const fs::path root = listed.files[0].path->substr(0, listed.root_size);
  for (std::size_t i = 0; i < listed.directories.size(); ++i) {
    const fs::path made = directory / listed.directories[i];
    if (!has_files[i]) fs::create_directories(made, error);
    if (error) return refuse(ProblemKind::unwritable, "cannot create {}: {}", made.native(), error.message());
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
  walk_tree(directory, {}, [&](const WalkedDirectory& each) {
    for (const std::string& path : each.files) summary.bytes_written += size_of_file(path);
  });
  return std::move(summary);
}

}  // namespace datadump::packing
