#include "runtime/capture/placer.hpp"

#include <bit>

namespace datadump::capture {
namespace {

constexpr std::uint64_t kLeastChunk = 4096;
constexpr std::uint64_t kLeastChunks = 8, kMostChunks = 4096;  // of a tensor, about

bool may_be_in_pieces(const Record& record, const pack::Part& part) {
  return record.may_hold_caches && record.is_copy && part.size >= kLeastChunks * kLeastChunk &&
         part.size <= pack::kMaxPiecedSize;
}

// A cache may grow along the axis before the last. So its chunks count from the start of each head.
std::uint64_t matrix_size_of(const pack::Part& part) {
  const std::size_t outer = std::max<std::size_t>(part.shape.size(), 2) - 2;
  return part.size / std::max<std::uint64_t>(element_count(std::span(part.shape).first(outer)).value_or(1), 1);
}

void append(std::vector<pack::Piece>& pieces, std::uint64_t offset, std::uint64_t size) {
  pack::Piece* last = pieces.empty() ? nullptr : &pieces.back();
  if (last != nullptr && last->offset == offset && last->size == size) {
    ++last->count;
  } else if (last != nullptr && last->count == 1 && last->offset + last->size == offset) {
    last->size += size;
  } else {
    pieces.push_back({offset, size, 1});
  }
}

}  // namespace

Result<Placer::Fresh> Placer::place(pack::FileEntry& entry, const Record& record, const std::vector<bool>& is_weight,
                                    PackFile& file) {
  if (entry.content != pack::Content::bytes) return Fresh();
  // These have a fixed width, so the entry then has its final size.
  entry.stored_size = 0;
  for (pack::Part& part : entry.parts) {
    if (part.size == 0 || part.is_left_out) continue;
    part.offset = 0;
    if (may_be_in_pieces(record, part)) part.pieces = 0;
  }
  const auto encoded = encode(entry);
  if (!encoded) return Outcome(Status::datadump_tensor_invalid, encoded.error().message());
  const std::uint64_t start = std::max(file.size(), pack::kFileHeadSize) + pack::kFrameSize + encoded->size();
  edition_ = file.edition(), end_ = start, fresh_ = {};

  for (std::size_t i = 0; i < entry.parts.size(); ++i) {
    pack::Part& part = entry.parts[i];
    if (!part.offset) continue;
    const Hash hash = *pack::hash_of(part);
    const Region& payload = record.payloads[i];
    SeenTensors::Place& place = is_weight[i] ? weights_[{edition_, hash.low, hash.high}] : tensors_.at(edition_, hash);
    if (place.offset == 0 && is_weight[i]) place = tensors_.at(edition_, hash);  // as an optimiser's output
    if (place.offset == 0 || (place.pieces > 0 && !part.pieces)) {
      if (payload.size < part.size) {
        file.forget_places();
        return failure(Status::datadump_tensor_invalid, "{} is a weight that the pack has lost", pack::label_of(part));
      }
      place = part.pieces && !is_weight[i] ? add_in_pieces({pointer_to<const std::byte>(payload.address), payload.size},
                                                           matrix_size_of(record.parts[i]))
                                           : add_whole(i, record);
    }
    part.offset = place.offset;
    if (part.pieces) part.pieces = place.pieces;
  }
  entry.stored_size = end_ - start;
  return std::move(fresh_);
}

SeenTensors::Place Placer::add_whole(std::size_t part, const Record& record) {
  const Region& payload = record.payloads[part];
  fresh_.parts.push_back(part);
  if (record.is_copy) fresh_.bytes.emplace_back(pointer_to<const std::byte>(payload.address), payload.size);
  return {std::exchange(end_, end_ + payload.size)};
}

SeenTensors::Place Placer::add_in_pieces(Bytes bytes, std::uint64_t matrix_size) {
  const std::uint64_t chunk_size = std::max(kLeastChunk, std::bit_floor(bytes.size() / kMostChunks));
  const std::uint64_t stretch = matrix_size >= chunk_size ? matrix_size : bytes.size();
  std::vector<pack::Piece> pieces;
  for (std::uint64_t done = 0; done < bytes.size();) {
    const Bytes chunk = bytes.subspan(done, std::min({chunk_size, stretch - done % stretch, bytes.size() - done}));
    SeenTensors::Place& place = chunks_.at(edition_, hash_128(chunk));
    if (place.offset == 0) {
      place.offset = end_;
      add_bytes(chunk);
    }
    append(pieces, place.offset, chunk.size());
    done += chunk.size();
  }
  if (pieces.size() == 1 && pieces[0].count == 1) return {pieces[0].offset};

  Buffer& list = fresh_.lists.emplace_back();
  for (const pack::Piece& piece : pieces) std::ranges::copy(*encode(piece), std::back_inserter(list));
  const SeenTensors::Place place{end_, static_cast<std::uint32_t>(pieces.size())};
  add_bytes(list);
  return place;
}

void Placer::add_bytes(Bytes bytes) {
  end_ += bytes.size();
  Bytes* last = fresh_.bytes.empty() ? nullptr : &fresh_.bytes.back();
  if (last != nullptr && last->data() + last->size() == bytes.data()) {
    *last = {last->data(), last->size() + bytes.size()};
  } else {
    fresh_.bytes.push_back(bytes);
  }
}

}  // namespace datadump::capture
