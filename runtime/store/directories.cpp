#include "runtime/store/directories.hpp"

#include <algorithm>

#include "runtime/format/stop_note.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

bool is_walked_earlier(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    const std::string_view ours = a.substr(0, a.find('/'));
    const std::string_view theirs = b.substr(0, b.find('/'));
    if (ours != theirs) return naturally_less(ours, theirs);
    a.remove_prefix(std::min(ours.size() + 1, a.size()));
    b.remove_prefix(std::min(theirs.size() + 1, b.size()));
  }
  return !b.empty();
}

void take_stop_notes(Listing& listing, std::vector<Remark>& remarks) {
  std::erase_if(listing.files, [&](const ListedFile& file) {
    if (!is_stop_note(file.name())) return false;
    const std::string text = read_whole_file(*file.path, kMaxStopNoteSize).value_or("its note cannot be read");
    remarks.push_back(stop_note_remark(file.name(), text, std::filesystem::path(*file.path).parent_path().native()));
    remarks.back().directory = listing.directories[file.directory];
    return true;
  });
}

}  // namespace

Period Directory::period() const {
  Period period;
  for (const PackedRecords& records : packs) period.add(records.period());
  for (const UnreadFile& file : files) {
    if (const auto launch = Launch::in(file.name())) period.add(launch->time_us);
  }
  return period;
}

Counts Directory::counts() const {
  constexpr std::size_t kTensorsInFile = 3;
  Counts counts{files.size(), files.size() * kTensorsInFile};
  for (const PackedRecords& records : packs) counts.add(records.counts());
  return counts;
}

std::vector<Directory> take_directories(Listing& listing, const Index* index, CanSkip can_skip,
                                        std::vector<Remark>& remarks) {
  take_stop_notes(listing, remarks);
  PackedDirectories packed = take_packs(listing, can_skip, remarks);
  const auto entries =
      index != nullptr ? index->current_entries(listing) : std::vector<IndexEntry>(listing.files.size());

  std::vector<Directory> directories;
  directories.reserve(listing.directories.size() + packed.size());
  for (std::size_t i = 0; i < listing.files.size(); ++i) {
    const std::size_t number = listing.files[i].directory;
    if (i == 0 || number != directories.back().files.back().directory) {
      Directory& directory = directories.emplace_back(Directory{listing.directories[number]});
      if (auto records = packed.extract(directory.path)) directory.packs = std::move(records.mapped());
    }
    directories.back().files.push_back({std::move(listing.files[i]), entries[i]});
  }
  listing.files = {};
  for (auto& [path, records] : packed) directories.push_back({.path = path, .packs = std::move(records)});
  std::ranges::sort(directories, is_walked_earlier, &Directory::path);
  return directories;
}

}  // namespace datadump::store
