// The host's side of the ring protocols.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "runtime/kernel/ring/producer/debug_rings.hpp"
#include "runtime/kernel/ring/records.hpp"

namespace datadump::ring {

// Makes an empty block of `size` bytes, a multiple of 8.
Buffer make_block(std::uint32_t size, CoreKind kind, std::uint32_t core);

// Takes records out of one block while a device writes to it. For one thread at a time.
class RingReader {
 public:
  // `block` is aligned to 8, starts with `head`, has the length that it states, and outlives the reader.
  RingReader(std::span<std::byte> block, const BlockHead& head);

  // Hands each finished record to `sink`, once and in order, then tells of any that were dropped. `settle` is called
  // before the writer gets the space back, and only if there was something. Offsets count from the block's start.
  // A ring that breaks its protocol is reported as damaged and closed, which makes its writers give up.
  bool drain(
      Sink& sink, const std::function<void()>& settle = [] {});

  [[nodiscard]] const BlockHead& head() const { return head_; }

 private:
  // Each returns the new read position.
  std::uint64_t take_from_core(Sink& sink, std::uint64_t read, std::uint64_t write);
  std::uint64_t take_from_threads(Sink& sink, std::uint64_t read, std::uint64_t write);
  bool tell_of_drops(Sink& sink);
  void close(Sink& sink, std::uint64_t offset, std::string_view reason);

  Block block_;
  BlockHead head_;
  Source source_;
  Decoder decoder_;
  Buffer joined_;  // a SIMT record, in one piece
  std::uint64_t records_taken_ = 0;
  std::uint64_t drops_told_ = 0;
};

}  // namespace datadump::ring
