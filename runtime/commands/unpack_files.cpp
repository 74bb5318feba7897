#include <algorithm>

#include "runtime/capture/file_sink.hpp"
#include "runtime/commands/transfer.hpp"
#include "runtime/format/pack_reader.hpp"
#include "runtime/format/stop_note.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/layout.hpp"

namespace datadump::packing {
namespace {

// Where two records have one name, the second gets a later time, as it would have as a file.
Result<std::string> name_after_clashes(const std::string& name, std::uint64_t clashes) {
  constexpr std::size_t kTimeField = 4;
  if (clashes == 0) return name;
  auto fields = split(name, '.');
  const auto time = fields.size() > kTimeField ? parse_number<std::uint64_t>(fields[kTimeField]) : std::nullopt;
  if (!time) return fmt::format("{}.{}", name, clashes);
  const std::string later = fmt::to_string(*time + clashes);
  fields[kTimeField] = later;
  return fmt::format("{}", fmt::join(fields, "."));
}

Result<Buffer> row_major_bytes(const InputFile& file, const pack::Part& part) {
  auto stored = pack::read_bytes(file, part);
  if (!stored || part.strides.empty()) return stored;
  Buffer bytes(part.size);
  Layout::strided(part.shape, part.strides).gather(stored->data(), bytes);
  return bytes;
}

// What the pack does not have in a row goes into `made`.
Result<capture::Record> checked_record(const pack::FileEntry& entry, const InputFile& file, std::vector<Buffer>& made) {
  capture::Record record{
      .directory = {},
      .step = entry.step,
      .name = [name = std::string(text_of(entry.name))](auto clashes) { return name_after_clashes(name, clashes); },
      .head = Buffer(entry.head.begin(), entry.head.end()),
      .parts = entry.parts};
  if (entry.content == pack::Content::statistics) {
    record.columns = pack::columns_of(entry);
    return record;
  }
  for (const pack::Part& part : entry.parts) {
    record.payloads.push_back({part.offset.value_or(0), part.size});
    if (part.size == 0) continue;
    if (part.is_left_out) return refuse("it reads a weight, and the run was captured without them");
    if (pack::is_in_pieces(part) || !part.strides.empty()) {
      auto bytes = row_major_bytes(file, part);
      if (!bytes) return bytes.error();
      record.payloads.back() = {address_of(made.emplace_back(std::move(*bytes)).data()), part.size,
                                capture::Location::host};
    } else if (Outcome checked = pack::check_bytes(file, *part.offset, part.size, *pack::hash_of(part)); !checked) {
      return checked;
    }
  }
  return record;
}

Outcome unpack_one(const store::ListedFile& listed, Transfer& transfer, const Progress& progress) {
  Summary& summary = transfer.summary;
  const std::string& path = *listed.path;
  const auto reader = pack::Reader::open(path);
  if (!reader) {
    summary.errors.push_back(reader.error().in(path).reason());
    return {};
  }
  const FileAsMemory memory(reader->file());
  capture::FileSystem file_system(allowed_mode(transfer.directory / "."));
  capture::FileSink sink(file_system);
  const std::filesystem::path directory = transfer.directory / transfer.listing.directories[listed.directory];
  Outcome written;
  const pack::Condition condition = reader->walk([&](const pack::FileEntry& entry, pack::Extent extent) {
    if (!written) return;
    if (progress) progress("unpacking", extent.end, reader->file().size());
    std::vector<Buffer> made;
    auto record = checked_record(entry, reader->file(), made);
    if (!record) {
      return summary.errors.push_back(
          fmt::format("{}: {} is left out: {}", path, text_of(entry.name), record.error().reason()));
    }
    record->directory = directory;
    record->device = &memory;
    if (const auto stored = sink.store(std::move(*record)); !stored) written = stored.error();
    if (!is_stop_note(text_of(entry.name))) ++summary.dumps;
  });
  for (const std::string& damage : condition.damage) summary.errors.push_back(fmt::format("{}: {}", path, damage));
  if (condition.is_growing) summary.notes.push_back(fmt::format("{} is still being written", path));
  return written;
}

}  // namespace

Result<Summary> unpack_files(const std::filesystem::path& source, const std::filesystem::path& directory,
                             const Progress& progress) {
  const SourceScope sources;
  auto transfer = Transfer::begin(source, directory, "unpack");
  if (!transfer) return transfer.error();
  std::vector<store::ListedFile>& files = transfer->listing.files;
  // Other files first, so that none replaces what came out of a pack.
  const auto is_pack = [](const store::ListedFile& file) { return pack::is_pack_name(file.name()); };
  std::ranges::sort(files, {},
                    [&](const auto& file) { return std::pair(is_pack(file), std::string_view(*file.path)); });
  if (!is_pack(files.back())) transfer->summary.notes.push_back(fmt::format("{} has no pack", source.native()));
  for (const store::ListedFile& file : files) {
    if (Outcome done = is_pack(file) ? unpack_one(file, *transfer, progress) : transfer->copy_file(*file.path); !done)
      return done;
  }
  return transfer->finish();
}

}  // namespace datadump::packing
