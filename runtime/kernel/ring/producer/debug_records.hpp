// Part of debug.hpp: how records are encoded. A record has a `type`, a body_size() and a write_body().
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

#include "schema/kernel_ring.hpp"

namespace datadump::ring {

static_assert(std::endian::native == std::endian::little, "records are written in the machine's byte order");

inline constexpr std::size_t kSlotSize = sizeof(std::uint64_t);

constexpr std::uint64_t align_up(std::uint64_t size, std::uint64_t boundary) {
  return (size + boundary - 1) / boundary * boundary;
}

// Writes into `memory`, and goes on at its start when it reaches its end.
class Pen {
 public:
  Pen(std::span<std::byte> memory, std::uint64_t at) : memory_(memory), at_(at % memory.size()) {}

  void put(const void* data, std::size_t size) {
    const std::size_t before_end = std::min(size, memory_.size() - at_);
    if (before_end > 0) std::memcpy(memory_.data() + at_, data, before_end);
    if (before_end < size) std::memcpy(memory_.data(), static_cast<const char*>(data) + before_end, size - before_end);
    skip(size);
  }
  template <class Fixed>
  void put(const Fixed& value) {
    put(&value, sizeof(value));
  }
  void skip(std::size_t size) { at_ = (at_ + size) % memory_.size(); }

 private:
  std::span<std::byte> memory_;
  std::size_t at_;
};

template <class Record>
std::uint64_t size_of(const Record& record) {
  return sizeof(wire::RecordHead) + record.body_size();
}

// Returns the position behind the record.
template <class Record>
std::uint64_t write_record(std::span<std::byte> memory, std::uint64_t at, const Record& record) {
  const std::uint64_t body_size = record.body_size();
  Pen pen(memory, at);
  pen.put(wire::RecordHead{static_cast<std::uint32_t>(record.type), static_cast<std::uint32_t>(body_size)});
  record.write_body(pen);
  return at + sizeof(wire::RecordHead) + body_size;
}

// One argument of a print. A string is borrowed.
struct Argument {
  template <class T>
  explicit Argument(const T& value) {
    if constexpr (std::is_null_pointer_v<T>) {
      slot = 0;
    } else if constexpr (std::is_convertible_v<T, const char*>) {
      const char* const characters = value;
      is_text = true;
      text = characters != nullptr ? characters : "(null)";
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      is_text = true;
      text = value;
    } else if constexpr (std::is_pointer_v<std::decay_t<T>>) {
      slot = reinterpret_cast<std::uintptr_t>(value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      slot = static_cast<std::uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse): the sign is to be extended
    } else if constexpr (std::is_same_v<T, double> || std::is_same_v<T, long double>) {
      slot = std::bit_cast<std::uint64_t>(static_cast<double>(value));
    } else {  // float, and the narrower types that convert to it
      slot = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    }
  }

  std::uint64_t slot = 0;
  bool is_text = false;
  std::string_view text;
};

// `Origin` is wire::CorePrint or wire::ThreadPrint. The format is its pieces, joined.
template <class Origin, std::size_t kCount>
struct PrintRecord {
  // A core leaves this many bytes behind the format.
  static constexpr std::size_t kGap = std::is_same_v<Origin, wire::CorePrint> ? kSlotSize : 0;

  RecordType type;
  Origin origin;
  std::array<std::string_view, 3> format;
  std::array<Argument, kCount> arguments;

  [[nodiscard]] std::uint64_t body_size() const {
    std::uint64_t size = sizeof(Origin) + first_text();
    for (const Argument& argument : arguments) size += argument.is_text ? argument.text.size() + 1 : 0;
    return align_up(size, kRecordAlignment);
  }

  void write_body(Pen& pen) const {
    pen.put(origin);
    pen.put(std::uint64_t{(kCount + 1) * kSlotSize});
    std::uint64_t slot_at = 0;
    std::uint64_t text_at = first_text();
    for (const Argument& argument : arguments) {
      slot_at += kSlotSize;
      pen.put(argument.is_text ? text_at - slot_at : argument.slot);
      if (argument.is_text) text_at += argument.text.size() + 1;
    }
    for (const std::string_view piece : format) pen.put(piece.data(), piece.size());
    pen.put('\0');
    pen.skip(kGap);
    for (const Argument& argument : arguments) {
      if (!argument.is_text) continue;
      pen.put(argument.text.data(), argument.text.size());
      pen.put('\0');
    }
  }

  // Where the string arguments start, counted from the first slot.
  [[nodiscard]] std::uint64_t first_text() const {
    return (kCount + 1) * kSlotSize + format[0].size() + format[1].size() + format[2].size() + 1 + kGap;
  }
};

template <class Origin, class... Args>
PrintRecord<Origin, sizeof...(Args)> print_record(RecordType type, const Origin& origin,
                                                  const std::array<std::string_view, 3>& format, const Args&... args) {
  return {type, origin, format, {Argument(args)...}};
}

// A body that is a fixed part, then data padded to 32 bytes.
template <class Fixed>
struct DataRecord {
  RecordType type;
  Fixed fixed;
  std::span<const std::byte> data = {};

  [[nodiscard]] std::uint64_t body_size() const { return sizeof(Fixed) + align_up(data.size(), kTensorAlignment); }
  void write_body(Pen& pen) const {
    pen.put(fixed);
    pen.put(data.data(), data.size());
  }
};

// A record that was encoded elsewhere.
struct CopiedRecord {
  RecordType type;
  std::span<const std::byte> body;

  [[nodiscard]] std::uint64_t body_size() const { return body.size(); }
  void write_body(Pen& pen) const { pen.put(body.data(), body.size()); }
};

// More than eight extents keep their number, so that the host can say so.
template <class Extents>
wire::ShapeInfo shape_info(const Extents& extents) {
  wire::ShapeInfo info{};
  info.rank = static_cast<std::uint32_t>(extents.size());
  for (std::size_t i = 0; i < kMaxRank && info.rank > 0; ++i) {
    info.extents[i] = i < info.rank ? static_cast<std::uint32_t>(extents.begin()[i]) : 1;
  }
  return info;
}

}  // namespace datadump::ring
