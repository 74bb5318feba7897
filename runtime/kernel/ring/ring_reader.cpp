#include "runtime/kernel/ring/ring_reader.hpp"

#include <algorithm>
#include <tuple>

namespace datadump::ring {
namespace {

constexpr std::size_t kRecordHeadSize = sizeof(wire::RecordHead);

bool is_shared(CoreKind kind) { return kind == CoreKind::simt || kind == CoreKind::aicpu; }

// A writer that wraps with 8 bytes left writes no skip, so those bytes are old data.
Bytes without_leftover(Bytes tail) {
  std::size_t at = 0;
  while (at + kRecordHeadSize < tail.size()) at += kRecordHeadSize + head_of(tail.subspan(at)).length;
  return tail.first(std::min(at, tail.size()));
}

}  // namespace

Buffer make_block(std::uint32_t size, CoreKind kind, std::uint32_t core) {
  constexpr std::uint32_t kInfoLength = sizeof(wire::ReadInfo) - kRecordHeadSize;
  Buffer block(size);
  const std::span<std::byte> bytes(block);
  // None of the three has a rule that it could break, and each has its room.
  std::ignore = encode_into(bytes, BlockHead{.length = size,
                                             .core = core,
                                             .core_count = is_shared(kind) ? 0 : kVectorCores + kCubeCores,
                                             .ring_length = static_cast<std::uint32_t>(size - Block::kOverhead),
                                             .kind = kind,
                                             .ring_address = address_of(&block[Block::kRingStart])});
  std::ignore = encode_into(bytes.subspan(sizeof(wire::BlockHead)), ReadInfo{{RecordType::read_info, kInfoLength}});
  std::ignore = encode_into(bytes.last(sizeof(wire::WriteInfo)), WriteInfo{{RecordType::write_info, kInfoLength}});
  return block;
}

RingReader::RingReader(std::span<std::byte> block, const BlockHead& head)
    : block_(block.data(), block.size()), head_(head), source_{head.kind, head.core} {}

bool RingReader::drain(Sink& sink, const std::function<void()>& settle) {
  if (!block_.is_open()) return false;
  const std::uint64_t read = block_.read();
  const std::uint64_t write = block_.write();
  std::uint64_t next = read;
  if (is_shared(head_.kind)) {
    next = take_from_threads(sink, read, write);
  } else if (read != write) {
    source_.kind = static_cast<CoreKind>(block_.kind().load());
    next = take_from_core(sink, read, write);
  }
  if (!tell_of_drops(sink) && next == read) return false;
  settle();
  block_.read() = next;
  return true;
}

std::uint64_t RingReader::take_from_core(Sink& sink, std::uint64_t read, std::uint64_t write) {
  const Bytes ring = block_.ring();
  if (std::max(read, write) > ring.size() || (read | write) % kRecordAlignment != 0) {
    close(sink, sizeof(wire::BlockHead),
          fmt::format("a ring of {} bytes cannot be read at {} and written at {}", ring.size(), read, write));
    return read;
  }
  if (write < read) {
    decoder_.walk(source_, without_leftover(ring.subspan(read)), Block::kRingStart + read, sink);
    read = 0;
  }
  decoder_.walk(source_, ring.subspan(read, write - read), Block::kRingStart + read, sink);
  return write;
}

std::uint64_t RingReader::take_from_threads(Sink& sink, std::uint64_t read, std::uint64_t write) {
  const std::span<std::byte> ring = block_.ring();
  if (read > write || read % kRecordAlignment != 0) {
    close(sink, sizeof(wire::BlockHead), fmt::format("a ring cannot be read at {} and written at {}", read, write));
    return read;
  }
  // What is reserved may exceed the ring: those writers wait.
  const std::uint64_t end = read + std::min<std::uint64_t>(write - read, ring.size());
  for (const std::uint64_t published = block_.published(); read < end && records_taken_ < published; ++records_taken_) {
    const RecordType type = block_.type_at(read);
    if (type != RecordType::simt_print && type != RecordType::simt_assertion && type != RecordType::aicpu_print) break;
    const std::size_t at = read % ring.size();
    const std::uint64_t size = kRecordHeadSize + head_of(ring.subspan(at)).length;
    if (size > end - read || size % kRecordAlignment != 0) {
      close(sink, Block::kRingStart + at, fmt::format("it claims {} bytes, and {} are reserved", size, end - read));
      break;
    }
    // Zeroing keeps old bytes from reading as the type of a record that is reserved but not begun.
    const std::size_t before_end = std::min<std::size_t>(size, ring.size() - at);
    joined_.clear();
    for (const auto piece : {ring.subspan(at, before_end), ring.first(size - before_end)}) {
      joined_.insert(joined_.end(), piece.begin(), piece.end());
      std::ranges::fill(piece, std::byte{0});
    }
    decoder_.walk(source_, joined_, Block::kRingStart + at, sink);
    read += size;
  }
  return read;
}

bool RingReader::tell_of_drops(Sink& sink) {
  const std::uint64_t dropped = block_.dropped();
  if (dropped <= drops_told_) return false;
  const DataRecord<wire::DroppedInfo> notice{RecordType::dropped, {dropped - std::exchange(drops_told_, dropped)}};
  std::array<std::byte, kRecordHeadSize + sizeof(wire::DroppedInfo)> bytes{};
  write_record(bytes, 0, notice);
  decoder_.walk(source_, bytes, offsetof(wire::BlockHead, dropped), sink);
  return true;
}

void RingReader::close(Sink& sink, std::uint64_t offset, std::string_view reason) {
  block_.magic() = 0;
  sink.damaged(source_, offset, reason);
}

}  // namespace datadump::ring
