// What the writer and the readers of a pack share. schema/pack.yaml has the layout, and docs/pack.md the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/format/statistics_csv.hpp"
#include "runtime/support/hash.hpp"
#include "runtime/support/outcome.hpp"
#include "schema/pack.hpp"

namespace datadump::pack {

inline constexpr std::size_t kFileHeadSize = sizeof(wire::FileHead);
inline constexpr std::size_t kFrameSize = sizeof(wire::RecordFrame);

[[nodiscard]] bool is_pack_name(std::string_view name);

// The frame of an encoded entry, for this place in the file.
Result<Buffer> frame_for(Bytes entry, std::uint64_t offset);
// Nothing unless `bytes` begin with a frame that was written for this place.
std::optional<RecordFrame> frame_at(Bytes bytes, std::uint64_t offset);
[[nodiscard]] bool is_entry_of(const RecordFrame& frame, Bytes entry, std::uint64_t offset);

constexpr PartKind kind_of(Side side) { return side == Side::input ? PartKind::input : PartKind::output; }
inline bool is_operand(const Part& part) { return part.kind == PartKind::input || part.kind == PartKind::output; }
inline bool is_in_pieces(const Part& part) { return part.pieces > 0U; }
inline DataType type_of(const Part& part) { return static_cast<DataType>(part.data_type); }
// Such as "input 2", for messages.
std::string label_of(const Part& part);

std::optional<Hash> hash_of(const Part& part);
void set_hash(Part& part, Hash hash);

std::optional<Statistics> statistics_of(const Part& part);
void set_statistics(Part& part, const Statistics& statistics, std::optional<double> l2_norm = std::nullopt);

StatisticSet columns_of(const FileEntry& entry);
void set_columns(FileEntry& entry, StatisticSet columns);

// The statistics file that has a row for each of `parts`.
std::string statistics_text(std::span<const Part> parts, StatisticSet columns);

}  // namespace datadump::pack
