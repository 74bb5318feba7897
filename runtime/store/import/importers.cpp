#include "runtime/store/import/importers.hpp"

#include <array>

#include "runtime/format/file_name.hpp"
#include "runtime/store/import/importer.hpp"

namespace datadump::store {

namespace {

// In order of trust. The first that claims a file reads it.
constexpr std::array kImporters{
    &kPackImporter,               // *.ddpack, which take_packs() reads
    &kTdumpImporter,              // *.tdump
    &kNpyImporter,                // *.npy
    &kNpzImporter,                // *.npz
    &kMsprobeGraphImporter,       // *.pt, named after a call in a directory of msprobe's
    &kTorchImporter,              // *.pt and *.pth; *.bin, *.ckpt and *.pth.tar by their start
    &kSafetensorsImporter,        // *.safetensors
    &kShardIndexImporter,         // *.safetensors.index.json and *.bin.index.json
    &kMsprobeImporter,            // dump.json and debug.json
    &kMindsporeMetadataImporter,  // only hides files
    &kStatisticsImporter,         // *.csv
    &kGoldenImporter,             // *.pb and *.quant
    &kCannImporter,               // the name of a dump, or its head
    &kRawImporter,                // *.bin
    &kLastResortImporter,         // any file that the user named
};

// macOS's metadata, and dumps that are still being written. Both are named like the file that they belong to.
bool is_side_file(std::string_view name) { return name.starts_with("._") || is_partial_file_name(name); }

Result<std::vector<Dump>> offer_to_importers(const Candidate& file) {
  for (const Importer* importer : kImporters) {
    if (importer->read == nullptr) continue;
    if (Claim dumps = importer->read(file)) return std::move(*dumps);
  }
  return std::vector<Dump>();
}

}  // namespace

std::vector<Dump> read_dumps(const ListedFile& file, bool must_be_dump, CanSkip can_skip, Skipped* skipped) {
  const Candidate candidate{file.path, file.name(), must_be_dump, can_skip, skipped};
  if (!must_be_dump && is_side_file(candidate.name)) return {};
  auto dumps = unless_out_of_memory([&] { return offer_to_importers(candidate); });
  if (dumps) return std::move(*dumps);
  // A .npy is the one kind that is never skipped beside other files, and does not make others be skipped.
  Dump unread{
      .kind = FileKind::npy, .file = file.path, .name = std::string(file.name()), .op_name = std::string(file.name())};
  unread.set_problem(dumps.error());
  return *claim_one(std::move(unread));
}

void hide_parts(Listing& listing) {
  for (const Importer* importer : kImporters) {
    if (importer->hide_parts != nullptr) importer->hide_parts(listing);
  }
}

void merge_parts(std::vector<Dump>& dumps, std::vector<std::string>& notes) {
  for (const Importer* importer : kImporters) {
    if (importer->merge_parts != nullptr) importer->merge_parts(dumps, notes);
  }
}

}  // namespace datadump::store
