#include <algorithm>

#include "runtime/capture/capture.hpp"
#include "runtime/capture/pack_sink.hpp"
#include "runtime/commands/transfer.hpp"
#include "runtime/store/import/importers.hpp"
#include "runtime/store/index.hpp"
#include "runtime/store/names.hpp"
#include "runtime/support/text.hpp"

namespace datadump::packing {
namespace {

using capture::Record;

pack::PartKind kind_of(store::Role role) { return *ddgen::from_name<pack::PartKind>(name(role)); }

std::vector<pack::Part> parts_of(const store::Dump& dump) {
  std::vector<pack::Part> parts;
  parts.reserve(dump.tensors.size());
  const bool declares_producers = find_attribute(dump.attributes, dump_data::kCallAttribute) != nullptr;
  for (const store::Tensor& tensor : dump.tensors) {
    parts.push_back({.kind = kind_of(tensor.role),
                     .index = tensor.index,
                     .size = tensor.size,
                     .data_type = static_cast<std::int32_t>(tensor.data_type),
                     .format = static_cast<std::uint32_t>(tensor.geometry.format),
                     .shape = tensor.geometry.shape,
                     .has_address = tensor.address != 0 || declares_producers});
    if (tensor.statistics) pack::set_statistics(parts.back(), *tensor.statistics);
  }
  return parts;
}

// Only if its rows give the same text again, as those do that we wrote with the standard columns.
std::optional<Record> statistics_record(InputFile& file, const store::Dump& dump) {
  Record record{.directory = {}, .columns = StatisticSet::standard(), .parts = parts_of(dump)};
  const auto call = Call::from(dump.attributes);
  const std::string title = call ? statistics_title(dump.op_name, *call) : "";
  record.set_head(title);
  const std::string text = title + pack::statistics_text(record.parts, *record.columns);
  if (text.size() != file.size() || file.read_text(text.size()).value_or("") != text) return std::nullopt;
  return record;
}

std::optional<Record> tensor_record(InputFile& file, const store::Dump& dump) {
  if (dump.tensors.empty()) return std::nullopt;
  Record record{.directory = {}, .head = Buffer(dump.tensors[0].storage.offset), .parts = parts_of(dump)};
  if (!file.read(record.head)) return std::nullopt;
  for (const store::Tensor& tensor : dump.tensors) record.payloads.push_back({tensor.storage.offset, tensor.size});
  if (const std::uint64_t end = record.head.size() + record.payload_size(); end < file.size()) {
    record.parts.push_back({.kind = pack::PartKind::rest, .size = file.size() - end});
    record.payloads.push_back({end, file.size() - end});
  }
  return record;
}

// Nothing for a file that a pack cannot hold, or would not give back as it is.
std::optional<Record> record_of(InputFile& file, const store::ListedFile& listed) {
  const std::vector<store::Dump> dumps = store::read_dumps(listed, /*must_be_dump=*/false);
  if (dumps.size() != 1 || !store::can_be_indexed(dumps)) return std::nullopt;
  const store::FileKind kind = dumps[0].kind;
  if (kind == store::FileKind::statistics) return statistics_record(file, dumps[0]);
  if (kind == store::FileKind::nano || kind == store::FileKind::classic) return tensor_record(file, dumps[0]);
  return std::nullopt;
}

// A directory that is named by a number is taken for a step.
void place(Record& record, const Transfer& transfer, const store::ListedFile& file) {
  const std::filesystem::path directory = transfer.listing.directories[file.directory];
  record.step = step_of(directory);
  record.directory = transfer.directory / (record.step ? directory.parent_path() : directory);
  record.name = [name = file.path->substr(file.path->rfind('/') + 1)](std::uint64_t) { return name; };
  record.mapped_name = file.mapped_name;
}

// By directory, and then as they were written.
void sort_files(std::vector<store::ListedFile>& files) {
  std::vector<std::tuple<std::size_t, std::uint64_t, std::string_view, store::ListedFile*>> order;
  order.reserve(files.size());
  for (store::ListedFile& file : files) {
    std::string_view name = file.name();
    consume_suffix(name, kStatisticsSuffix);
    const auto named = store::parse_dump_name(name);
    order.emplace_back(file.directory, named ? named->time_us : 0, *file.path, &file);
  }
  std::ranges::sort(order);
  std::vector<store::ListedFile> sorted;
  sorted.reserve(files.size());
  for (const auto& each : order) sorted.push_back(std::move(*std::get<store::ListedFile*>(each)));
  files = std::move(sorted);
}

}  // namespace

Result<Summary> pack_files(const std::filesystem::path& source, const std::filesystem::path& directory,
                           const Progress& progress) {
  const SourceScope sources;
  auto transfer = Transfer::begin(source, directory, "pack");
  if (!transfer) return transfer.error();
  std::vector<store::ListedFile>& files = transfer->listing.files;
  sort_files(files);

  capture::FileSystem file_system(allowed_mode(directory / "."));
  capture::PackSink sink(file_system, capture::wall_clock_us());
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (progress) progress("packing", i, files.size());
    auto file = InputFile::open(files[i].path->c_str());
    auto record = file ? record_of(*file, files[i]) : std::nullopt;
    if (!record) {
      if (Outcome copied = transfer->copy_file(*files[i].path); !copied) return copied;
      continue;
    }
    const FileAsMemory memory(*file);
    record->device = &memory;
    place(*record, *transfer, files[i]);
    if (const auto stored = sink.store(std::move(*record)); !stored) return stored.error().in(*files[i].path);
    ++transfer->summary.dumps;
  }
  if (progress) progress("packing", files.size(), files.size());
  if (Outcome flushed = sink.flush(); !flushed) return flushed;
  return transfer->finish();
}

}  // namespace datadump::packing
