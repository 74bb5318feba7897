#include "runtime/store/listing.hpp"

#include <span>

#include "runtime/format/file_name.hpp"
#include "runtime/format/mapping_csv.hpp"
#include "runtime/format/mark.hpp"
#include "runtime/format/pack.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "runtime/support/tree_walk.hpp"

namespace datadump::store {
namespace {

constexpr std::size_t kLeastDigits = 12;  // of the hash that stands for a long name

bool is_kept_by_our_commands(std::string_view name) {
  return name.starts_with(".datadump-") && !is_partial_file_name(name) && !is_mark(name);
}

// For the files from number `first` on, which are those of the directory `prefix`. That is empty, or ends in a slash.
void apply_mapping(const std::string& prefix, std::size_t first, Listing& listing) {
  const std::string mapping_path = prefix + std::string(kMappingFileName);
  const auto text = read_mapping(mapping_path);
  if (!text) return listing.errors.push_back(text.error().in(mapping_path).reason());
  const auto names = parse_mapping(*text);
  std::string_view lost;
  for (ListedFile& file : std::span(listing.files).subspan(first)) {
    const auto found = names.find(std::string(file.name()));
    if (found != names.end()) file.mapped_name = found->second;
    const bool is_numbered = file.name().size() >= kLeastDigits && parse_number<std::uint64_t>(file.name());
    if (is_numbered && lost.empty()) lost = file.name();
  }
  if (lost.empty()) return;
  listing.errors.push_back(fmt::format(
      "{}: it has no row for the file {}; a spreadsheet that saves it rounds the numbers", mapping_path, lost));
}

void add_directory(WalkedDirectory& directory, Listing& listing) {
  if (!directory.outcome) {
    listing.errors.push_back(directory.outcome.in(directory.prefix).reason());
    if (directory.files.empty()) return;
  }
  std::string_view relative = std::string_view(directory.prefix).substr(listing.root_size);
  consume_suffix(relative, "/");
  listing.directories.emplace_back(relative);
  const std::size_t first = listing.files.size();
  bool has_mapping = false;
  for (std::string& path : directory.files) {
    const std::string_view name = std::string_view(path).substr(directory.prefix.size());
    if (name == kMappingFileName) {
      has_mapping = true;
    } else {
      (is_mark(name) ? listing.marks : listing.files)
          .push_back({std::make_shared<const std::string>(std::move(path)), listing.directories.size() - 1, {}});
    }
  }
  if (has_mapping) apply_mapping(directory.prefix, first, listing);
}

// They count as lying in the root.
void add_marks_in(const std::filesystem::path& directory, Listing& listing) {
  const WalkOptions only_marks{.recursive = false, .skip = [](std::string_view name) { return !is_mark(name); }};
  for (std::string& path : find_files(directory, only_marks, [](const Outcome&) {})) {
    if (MarkName::parse(path.substr(path.rfind('/') + 1)).below.empty())
      listing.marks.push_back({std::make_shared<const std::string>(std::move(path)), 0, {}});
  }
}

}  // namespace

std::string_view ListedFile::name() const {
  return mapped_name.empty() ? std::string_view(*path).substr(path->rfind('/') + 1) : mapped_name;
}

Result<Listing> list_files(const std::filesystem::path& path) {
  std::error_code error;
  const bool is_directory = std::filesystem::is_directory(std::filesystem::status(path, error));
  if (error) return read_failure(error.value(), path.native()).in(path.native());

  Listing listing;
  listing.is_file = !is_directory;
  const std::string root = is_directory ? (path / "").native() : path.native().substr(0, path.native().rfind('/') + 1);
  listing.root = std::filesystem::canonical(root + '.', error);
  listing.root_size = root.size();
  if (is_directory) {
    walk_tree(root, {.follow_links = true, .skip = is_kept_by_our_commands},
              [&](WalkedDirectory& directory) { add_directory(directory, listing); });
  } else {
    listing.directories.emplace_back();
    listing.files.push_back({std::make_shared<const std::string>(path), 0, {}});
    if (std::filesystem::exists(root + std::string(kMappingFileName), error)) apply_mapping(root, 0, listing);
    if (pack::is_pack_name(path.native())) add_marks_in(root.empty() ? "." : root, listing);
  }
  const bool is_step = is_directory && parse_number<std::uint64_t>(listing.root.filename().native());
  if (is_step && !listing.directories.empty()) add_marks_in(listing.root.parent_path(), listing);
  return listing;
}

}  // namespace datadump::store
