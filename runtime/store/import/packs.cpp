#include "runtime/store/import/packs.hpp"

#include <algorithm>

#include "runtime/format/overflow_record.hpp"
#include "runtime/format/stop_note.hpp"
#include "runtime/store/import/heads.hpp"
#include "runtime/store/import/importer.hpp"
#include "runtime/store/import/statistics_file.hpp"
#include "runtime/store/names.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

std::string_view meant_name(const pack::FileEntry& entry) {
  return text_of(entry.mapped_name.empty() ? entry.name : entry.mapped_name);
}

// The same conditions as IndexEntry::glance() has.
bool can_skip_entry(const pack::FileEntry& entry, CanSkip can_skip) {
  constexpr std::ptrdiff_t kMostDotsUnlessSlice = 5;
  const std::string_view name = meant_name(entry);
  if (name.substr(0, name.find('.')) == kOverflowOpType || std::ranges::count(name, '.') > kMostDotsUnlessSlice)
    return false;
  return !entry.selection && std::ranges::all_of(entry.parts, [&](const pack::Part& part) {
    if (!pack::is_operand(part)) return true;
    const bool may_be_overwritten = part.kind == pack::PartKind::input && part.has_address;
    return !may_be_overwritten && part.statistics && can_skip(pack::type_of(part), *pack::statistics_of(part));
  });
}

Outcome read_packed_statistics(const pack::FileEntry& entry, Dump& dump) {
  dump.kind = FileKind::statistics;
  auto dumps = parse_statistics_file(
      std::string(text_of(entry.head)) + pack::statistics_text(entry.parts, pack::columns_of(entry)), dump);
  if (!dumps) return dumps.error();
  if (dumps->size() != 1 || dumps->front().tensors.size() != entry.parts.size()) return refuse("its rows repeat");
  dump = std::move(dumps->front());
  for (const pack::Part& part : entry.parts) {
    const Role role = part.kind == pack::PartKind::input ? Role::input : Role::output;
    dump.tensors[dump.find(role, static_cast<std::uint32_t>(part.index)) - dump.tensors.data()].hash =
        pack::hash_of(part);
  }
  return {};
}

void place_in_pack(const std::shared_ptr<const SharedFile>& pack, const pack::Part& part, Tensor& tensor) {
  Storage& storage = tensor.storage;
  // The same bytes in another order are another tensor.
  if (tensor.hash && !part.strides.empty()) tensor.hash->low ^= hash_128(std::as_bytes(std::span(part.strides))).low;
  if (part.is_left_out) {
    storage = {};
    tensor.statistics = pack::statistics_of(part);
    tensor.l2_norm = part.statistics ? part.statistics->l2_norm : std::nullopt;
    return;
  }
  storage.strides = part.strides;
  storage.offset = !pack::is_in_pieces(part) ? *part.offset : 0;
  if (!pack::is_in_pieces(part)) {
    storage.checksums = {std::make_shared<const Checksum>(pack, *part.offset, part.size, *pack::hash_of(part))};
    return;
  }
  storage.inflate = std::make_shared<const Storage::Inflate>([pack, part]() -> Result<Buffer> {
    const auto file = pack->open();
    return file ? pack::read_bytes(**file, part) : file.error();
  });
}

Outcome read_packed_tensors(const std::shared_ptr<const SharedFile>& pack, const pack::FileEntry& entry, Dump& dump) {
  if (Outcome read = read_head(entry.head, dump); !read) return read;
  for (std::size_t i = 0; i < dump.tensors.size(); ++i) {
    Tensor& tensor = dump.tensors[i];
    if (i == entry.parts.size() || entry.parts[i].size != tensor.size)
      return refuse("its head does not describe what the pack has for {}", tensor.slot());
    const pack::Part& part = entry.parts[i];
    tensor.hash = pack::hash_of(part);
    if (part.size == 0) continue;
    if (!part.strides.empty() && (part.shape != tensor.geometry.shape || pack::type_of(part) != tensor.data_type))
      return refuse("its head does not describe what the pack has for {}", tensor.slot());
    place_in_pack(pack, part, tensor);
  }
  return {};
}

Dump dump_of_record(const std::shared_ptr<const SharedFile>& pack, const pack::FileEntry& entry) {
  const std::string& path = pack->path();
  const bool is_statistics = entry.content == pack::Content::statistics;
  std::string_view name = meant_name(entry);
  if (is_statistics) consume_suffix(name, kStatisticsSuffix);
  auto dump = parse_dump_name(name);
  if (!dump) dump = Dump{.name = std::string(name), .op_name = std::string(name)};
  // Not shared with other records: by this pointer, tensors are known to have been written together.
  dump->file = std::make_shared<const std::string>(path);
  const Outcome read = is_statistics ? read_packed_statistics(entry, *dump) : read_packed_tensors(pack, entry, *dump);
  if (!read) {
    dump->tensors.clear();
    dump->set_problem(read.in(name).of_file(path));
  }
  return std::move(*dump);
}

std::string below(std::string_view directory, std::optional<std::uint64_t> step) {
  if (!step) return std::string(directory);
  return fmt::format("{}{}{}", directory, directory.empty() ? "" : "/", *step);
}

void add_pack(const FilePath& path, const std::string& directory, CanSkip can_skip, PackedDirectories& directories,
              std::vector<Remark>& remarks) {
  const auto reader = pack::Reader::open(*path);
  if (!reader) return remarks.push_back({Remark::Kind::damage, reader.error().in(*path).reason()});

  const std::size_t first_remark = remarks.size();
  PackedRecords* current = nullptr;
  std::optional<std::uint64_t> step;
  const pack::Condition condition = reader->walk([&](const pack::FileEntry& entry, pack::Extent extent) {
    if (is_stop_note(text_of(entry.name))) {
      const std::string where = entry.step ? fmt::format("{}, step {}", *path, *entry.step) : *path;
      return remarks.push_back(stop_note_remark(text_of(entry.name), text_of(entry.head), where));
    }
    if (current == nullptr || entry.step != step) {
      std::vector<PackedRecords>& packs = directories[below(directory, entry.step)];
      current = !packs.empty() && packs.back().pack() == path ? &packs.back() : &packs.emplace_back(path);
    }
    step = entry.step;
    current->add(entry, extent, can_skip);
  });

  const Remark::Kind kind = condition.is_cut_short ? Remark::Kind::cut_short : Remark::Kind::damage;
  for (const std::string& damage : condition.damage) remarks.push_back({kind, fmt::format("{}: {}", *path, damage)});
  if (condition.is_growing)
    remarks.push_back(
        {Remark::Kind::note, fmt::format("{} is still being written; it is read as far as it goes", *path)});

  const std::string_view name = std::string_view(*path).substr(path->rfind('/') + 1);
  const std::uint64_t begun_us = parse_number<std::uint64_t>(name.substr(0, name.find('-'))).value_or(0);
  for (Remark& remark : std::span(remarks).subspan(first_remark)) {
    remark.directory = directory;
    remark.pack = path;
    if (remark.time_us == 0) remark.time_us = current != nullptr ? current->period().last_us : begun_us;
  }
}

Claim claim_pack(const Candidate& file) { return pack::is_pack_name(file.name) ? claim_without_dumps() : std::nullopt; }

}  // namespace

const Importer kPackImporter{claim_pack};

void PackedRecords::add(const pack::FileEntry& entry, pack::Extent extent, CanSkip can_skip) {
  if (extents_.empty() || extents_.back().end != extent.begin) extents_.push_back(extent);
  extents_.back().end = extent.end;

  if (const auto launch = Launch::in(meant_name(entry))) {
    begins_again_ =
        begins_again_ || (first_task_ && launch->task == first_task_ && launch->time_us != period_.first_us);
    if (!first_task_) first_task_ = launch->task;
    period_.add(launch->time_us);
  }

  const auto inputs = std::ranges::count(entry.parts, pack::PartKind::input, &pack::Part::kind);
  const auto outputs = std::ranges::count(entry.parts, pack::PartKind::output, &pack::Part::kind);
  can_skip_all_ = can_skip_all_ && can_skip != nullptr && can_skip_entry(entry, can_skip);
  all_have_inputs_ = all_have_inputs_ && inputs > 0;
  all_have_outputs_ = all_have_outputs_ && outputs > 0;
  last_ = extent;
  tensors_in_last_ = inputs + outputs;
  counts_.add({1, tensors_in_last_});
}

Counts PackedRecords::skip_if_allowed() {
  // A record without outputs may be half of a run, whose other half has no inputs.
  if (!can_skip_all_ || !(all_have_inputs_ || all_have_outputs_)) return {};
  extents_ = {last_};
  const Counts all = std::exchange(counts_, {1, tensors_in_last_});
  return {all.dumps - 1, all.tensors - tensors_in_last_};
}

Outcome PackedRecords::read(std::vector<Dump>& dumps) const {
  const auto pack = std::make_shared<const SharedFile>(pack_);
  return revisit([&](const pack::FileEntry& entry, pack::Extent) { dumps.push_back(dump_of_record(pack, entry)); });
}

Outcome PackedRecords::for_each_name(const std::function<void(std::string_view)>& visit) const {
  return revisit([&](const pack::FileEntry& entry, pack::Extent) { visit(meant_name(entry)); });
}

Outcome PackedRecords::revisit(const pack::VisitRecord& visit) const {
  const auto reader = pack::Reader::open(*pack_);
  if (!reader) return reader.error().in(*pack_);
  for (const pack::Extent extent : extents_) {
    if (const Outcome visited = reader->revisit(extent, visit); !visited) return visited.in(*pack_);
  }
  return {};
}

PackedDirectories take_packs(Listing& listing, CanSkip can_skip, std::vector<Remark>& remarks) {
  const auto is_pack = [](const ListedFile& file) { return pack::is_pack_name(file.name()); };
  std::vector<ListedFile> files;
  std::ranges::copy_if(listing.files, std::back_inserter(files), is_pack);
  std::erase_if(listing.files, is_pack);
  std::ranges::sort(files, naturally_less, [](const ListedFile& file) { return std::string_view(*file.path); });

  PackedDirectories directories;
  for (const ListedFile& file : files)
    add_pack(file.path, listing.directories[file.directory], can_skip, directories, remarks);
  return directories;
}

}  // namespace datadump::store
