#include "runtime/format/pack.hpp"

#include <xxhash.h>

#include <bit>

#include "runtime/tensor/elements.hpp"

namespace datadump::pack {
namespace {

static_assert(kColumnRows.size() == kStatistics.size());

std::uint64_t hash_at(Bytes bytes, std::uint64_t offset) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), offset);
}

std::uint32_t size_hash_at(std::uint32_t size, std::uint64_t offset) {
  return static_cast<std::uint32_t>(hash_at(std::as_bytes(std::span(&size, 1)), offset));
}

std::optional<std::uint64_t> bits_of_extreme(const std::optional<Number>& extreme) {
  if (!extreme) return std::nullopt;
  return std::visit([](auto value) { return std::bit_cast<std::uint64_t>(value); }, *extreme);
}

std::optional<Number> extreme_of_bits(std::optional<std::uint64_t> bits, DataType type) {
  if (!bits) return std::nullopt;
  const auto encoding = is_known(type) ? describe(type)->encoding : std::nullopt;
  if (encoding == Encoding::signed_integer) return std::bit_cast<std::int64_t>(*bits);
  if (encoding == Encoding::unsigned_integer) return *bits;
  return std::bit_cast<double>(*bits);
}

}  // namespace

bool is_pack_name(std::string_view name) {
  return name.ends_with(kSuffix) && !name.starts_with("._");  // macOS keeps a file's metadata under that name
}

Result<Buffer> frame_for(Bytes entry, std::uint64_t offset) {
  if (entry.size() > kMaxEntrySize) {
    return failure(Status::datadump_tensor_invalid, "its description has {} bytes, and a pack takes {}", entry.size(),
                   kMaxEntrySize);
  }
  const auto size = static_cast<std::uint32_t>(entry.size());
  return *encode(
      RecordFrame{.entry_size = size, .size_hash = size_hash_at(size, offset), .entry_hash = hash_at(entry, offset)});
}

std::optional<RecordFrame> frame_at(Bytes bytes, std::uint64_t offset) {
  if (bytes.size() < kFrameSize) return std::nullopt;
  const auto frame = RecordFrame::load(bytes.first<kFrameSize>());
  return frame && frame->size_hash == size_hash_at(frame->entry_size, offset) ? std::optional(*frame) : std::nullopt;
}

bool is_entry_of(const RecordFrame& frame, Bytes entry, std::uint64_t offset) {
  return frame.entry_hash == hash_at(entry, offset);
}

std::string label_of(const Part& part) { return fmt::format("{} {}", name(part.kind), part.index); }

std::optional<Hash> hash_of(const Part& part) {
  return part.hash_low && part.hash_high ? std::optional(Hash{*part.hash_low, *part.hash_high}) : std::nullopt;
}

void set_hash(Part& part, Hash hash) {
  part.hash_low = hash.low;
  part.hash_high = hash.high;
}

std::optional<Statistics> statistics_of(const Part& part) {
  if (!part.statistics) return std::nullopt;
  const Summary& summary = *part.statistics;
  return Statistics{summary.count,
                    summary.nans,
                    summary.negative_infinities,
                    summary.positive_infinities,
                    extreme_of_bits(summary.min, type_of(part)),
                    extreme_of_bits(summary.max, type_of(part)),
                    summary.mean};
}

void set_statistics(Part& part, const Statistics& statistics, std::optional<double> l2_norm) {
  part.statistics = {statistics.count,
                     statistics.nans,
                     statistics.negative_infinities,
                     statistics.positive_infinities,
                     bits_of_extreme(statistics.min),
                     bits_of_extreme(statistics.max),
                     statistics.mean,
                     l2_norm};
}

// A Column has the number of its place in kStatistics.
StatisticSet columns_of(const FileEntry& entry) {
  if (!entry.selection) return StatisticSet::standard();
  StatisticSet columns;
  for (const Column column : entry.selection->columns) {
    if (is_known(column)) columns.insert(kStatistics[static_cast<std::size_t>(column)]);
  }
  return columns;
}

void set_columns(FileEntry& entry, StatisticSet columns) {
  if (columns == StatisticSet::standard()) return;
  Selection& selection = entry.selection.emplace();
  for (std::size_t i = 0; i < kStatistics.size(); ++i) {
    if (columns.contains(kStatistics[i])) selection.columns.push_back(static_cast<Column>(i));
  }
}

std::string statistics_text(std::span<const Part> parts, StatisticSet columns) {
  std::string text = statistics_header(columns);
  for (const Part& part : parts) {
    text += to_csv({part.kind == PartKind::input ? Side::input : Side::output, static_cast<std::size_t>(part.index),
                    part.size, type_of(part), static_cast<Format>(part.format), part.shape, statistics_of(part),
                    part.statistics ? part.statistics->l2_norm : std::nullopt},
                   columns);
  }
  return parts.empty() ? text + '\n' : text;  // a header alone is what a cut leaves
}

}  // namespace datadump::pack
