// Part of debug.hpp: the memory that a device and its host share, and the device's side of its protocols.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "debug_records.hpp"

namespace datadump::ring {

// A view of a head, a read info, a ring and a write info. The words that change are reached atomically.
class Block {
 public:
  static constexpr std::size_t kRingStart = sizeof(wire::BlockHead) + sizeof(wire::ReadInfo);
  static constexpr std::size_t kOverhead = kRingStart + sizeof(wire::WriteInfo);

  // `start` is aligned to 8. Without memory, or with too little, the block is never open.
  Block(void* start, std::uint64_t size)
      : start_(size > kOverhead && size % kRecordAlignment == 0 ? static_cast<std::byte*>(start) : nullptr),
        size_(size) {}

  // Whether a host is reading. If not, nothing may be written.
  [[nodiscard]] bool is_open() const { return start_ != nullptr && magic().load() == kRingMagic; }

  template <class T>
  [[nodiscard]] std::atomic_ref<T> word(std::size_t offset) const {
    return std::atomic_ref(*reinterpret_cast<T*>(start_ + offset));
  }
  using Half = std::atomic_ref<std::uint16_t>;
  using Counter = std::atomic_ref<std::uint64_t>;
  [[nodiscard]] Half magic() const { return word<std::uint16_t>(offsetof(wire::BlockHead, magic)); }
  [[nodiscard]] Half kind() const { return word<std::uint16_t>(offsetof(wire::BlockHead, kind)); }
  [[nodiscard]] Counter dropped() const { return word<std::uint64_t>(offsetof(wire::BlockHead, dropped)); }
  [[nodiscard]] Counter read() const {
    return word<std::uint64_t>(sizeof(wire::BlockHead) + offsetof(wire::ReadInfo, offset));
  }
  [[nodiscard]] Counter write() const { return word<std::uint64_t>(ring_end() + offsetof(wire::WriteInfo, offset)); }
  [[nodiscard]] Counter published() const {
    return word<std::uint64_t>(ring_end() + offsetof(wire::WriteInfo, published));
  }
  // The type of the SIMT record that starts at this count of bytes.
  [[nodiscard]] std::atomic_ref<RecordType> type_at(std::uint64_t count) const {
    return word<RecordType>(kRingStart + count % ring().size());
  }
  [[nodiscard]] std::span<std::byte> ring() const { return {start_ + kRingStart, size_ - kOverhead}; }

  // Returns false if the host closes the block, or `patience` runs out, before `ready()`.
  template <class Ready>
  bool wait(const Ready& ready, std::chrono::nanoseconds patience = std::chrono::nanoseconds::max()) const {
    if (ready()) return true;
    const auto start = std::chrono::steady_clock::now();
    while (!ready()) {
      if (!is_open() || std::chrono::steady_clock::now() - start >= patience) return false;
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    return true;
  }

 private:
  [[nodiscard]] std::size_t ring_end() const { return size_ - sizeof(wire::WriteInfo); }

  std::byte* start_;
  std::size_t size_;
};

// A core's ring. It has one writer, and records never straddle its end. Unread data is never overwritten.
class CoreWriter {
 public:
  CoreWriter(Block block, CoreKind kind, std::chrono::milliseconds patience = std::chrono::milliseconds(kPatienceMs))
      : block_(block), kind_(kind), patience_(patience) {}

  // Publishes the records together, or drops and counts them all: if the ring is too small, or stays full.
  template <class... Records>
  bool write(const Records&... records) const {
    if (!block_.is_open()) return false;
    block_.kind() = static_cast<std::uint16_t>(kind_);
    if (!make_room((size_of(records) + ...))) {
      count_dropped(sizeof...(records));
      return false;
    }
    std::uint64_t at = block_.write();
    ((at = write_record(block_.ring(), at, records)), ...);
    block_.write() = at;
    block_.published() += sizeof...(records);
    return true;
  }

  void count_dropped(std::uint64_t records) const {
    if (block_.is_open()) block_.dropped() += records;
  }

  // Waits until the host has taken everything.
  bool flush() const {
    return block_.is_open() && block_.wait([&] { return block_.read() == block_.write(); }, patience_);
  }

 private:
  struct Skip {
    RecordType type;
    std::uint64_t size;

    [[nodiscard]] std::uint64_t body_size() const { return size; }
    void write_body(Pen& /*pen*/) const {}
  };

  // Equal positions mean an empty ring, so the write position may never catch up with the read position.
  [[nodiscard]] bool make_room(std::uint64_t size) const {
    const std::uint64_t length = block_.ring().size();
    std::uint64_t at = block_.write();
    if (size > length || at > length) return false;
    if (at + size > length) {
      if (const std::uint64_t read = block_.read(); (read > at || read == 0) && !flush()) return false;
      if (length - at > sizeof(wire::RecordHead)) {
        write_record(block_.ring(), at, Skip{RecordType::skip, length - at - sizeof(wire::RecordHead)});
        ++block_.published();
      }
      block_.write() = at = 0;
    }
    const std::uint64_t read = block_.read();
    return read <= at || at + size < read || flush();
  }

  Block block_;
  CoreKind kind_;
  std::chrono::milliseconds patience_;
};

// The ring that all SIMT threads share. Its positions only grow, and records straddle its end.
class SimtWriter {
 public:
  explicit SimtWriter(Block block) : block_(block) {}

  // One record for each active lane of a warp: they are reserved at once, and padded to the largest.
  // Waits for room as long as it takes. Only records that are larger than the ring are dropped.
  template <class Record>
  bool write_warp(std::span<const Record> lanes) const {
    if (!block_.is_open()) return false;
    std::uint64_t size = 0;
    for (const Record& record : lanes) size = std::max(size, size_of(record));
    const std::span<std::byte> ring = block_.ring();
    if (size > ring.size()) {
      block_.dropped() += lanes.size();
      return false;
    }
    std::uint64_t at = block_.write().fetch_add(size * lanes.size());
    for (const Record& record : lanes) {
      // Lane by lane, because the whole warp may need more than the ring holds.
      if (!block_.wait([&] { return block_.read() + ring.size() >= at + size; })) return false;
      block_.type_at(at) = RecordType::simt_pending;
      Pen pen(ring, at + offsetof(wire::RecordHead, length));
      pen.put(static_cast<std::uint32_t>(size - sizeof(wire::RecordHead)));
      record.write_body(pen);
      block_.type_at(at) = record.type;
      ++block_.published();
      at += size;
    }
    return true;
  }

  template <class Record>
  bool write(const Record& record) const {
    return write_warp(std::span(&record, 1));
  }

  // Waits until the host has taken everything that is reserved by now.
  bool flush() const {
    return block_.is_open() && block_.wait([&, end = block_.write().load()] { return block_.read() >= end; });
  }

 private:
  Block block_;
};

// Where a vector function builds its records, because it cannot reach the ring.
class Staging {
 public:
  explicit Staging(std::uint16_t block) {
    head_.magic = kStagingMagic;
    head_.capacity = kStagingCapacity;
    head_.block = block;
  }

  // After the first record that does not fit, all are dropped: what arrives has no holes.
  template <class Record>
  bool write(const Record& record) {
    if (head_.overflowed != 0 || !is_intact() || size_of(record) > head_.capacity - head_.used) {
      head_.overflowed = 1;
      ++dropped_;
      return false;
    }
    head_.used = static_cast<std::uint32_t>(write_record(records_, head_.used, record));
    ++head_.records;
    return true;
  }

  // Empties the buffer into the ring. Each record waits for room and wraps as the core's own do.
  // Whatever a stray write has damaged is counted as dropped.
  void copy_to(const CoreWriter& ring) {
    std::span<const std::byte> left(records_.data(), is_intact() ? head_.used : 0);
    for (wire::RecordHead next{}; head_.records > 0 && left.size() >= sizeof(next); --head_.records) {
      std::memcpy(&next, left.data(), sizeof(next));
      left = left.subspan(sizeof(next));
      if (next.length > left.size() || next.length % kRecordAlignment != 0) break;
      ring.write(CopiedRecord{static_cast<RecordType>(next.type), left.first(next.length)});
      left = left.subspan(next.length);
    }
    ring.count_dropped(dropped_ + head_.records);
    *this = Staging(head_.block);
  }

 private:
  [[nodiscard]] bool is_intact() const {
    return head_.magic == kStagingMagic && head_.capacity == kStagingCapacity && head_.used <= kStagingCapacity;
  }

  wire::StagingHead head_{};
  std::array<std::byte, kStagingCapacity> records_{};
  std::uint64_t dropped_ = 0;
};

}  // namespace datadump::ring
