// Part of the library that code from datadump-gen stands on: moving through the fields of a protobuf message.
//
// The numbers are protozero's. Its pbf_reader is not used, because that cuts a length to 32 bits, cannot skip a group
// and does not say where a fault is.
#ifndef DDGEN_PROTOBUF_STREAM_HPP
#define DDGEN_PROTOBUF_STREAM_HPP

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <protozero/varint.hpp>
#include <utility>
#include <vector>

#include "ddgen_stream.hpp"

namespace ddgen::protobuf {

enum class WireType : std::uint8_t { varint, fixed64, delimited, group_start, group_end, fixed32 };

// Steps through the fields of one untrusted message. A member that returns false has recorded why.
class Reader : public ddgen::Reader {
 public:
  static constexpr std::size_t kMaxGroupDepth = 64;

  // What the readers of a message and of all its parts share.
  struct Parse {
    std::size_t memory_limit;
    std::size_t memory_used = 0;
    Error error{};
  };

  Reader(Cursor cursor, Parse& parse) : ddgen::Reader(cursor, parse.error), parse_(&parse) {}

  // Calls `read_field(number)` behind the key of each field.
  template <class ReadField>
  [[nodiscard]] bool each_field(const ReadField& read_field) {
    while (remaining() > 0) {
      if (!key() || !read_field(number_)) return false;
    }
    return true;
  }

  // The three kinds of member. As in protobuf, a field with the wrong wire type counts as unknown, the last number or
  // string wins, and a message that comes again is merged.
  template <class Codec>
  [[nodiscard]] bool read(const char* name, typename Codec::Value& value) {
    if (type_ != Codec::kWireType) return skip_field();
    return Codec::read(*this, value) || within(name);
  }

  template <class Codec>
  [[nodiscard]] bool read(const char* name, std::optional<typename Codec::Value>& value) {
    if (type_ != Codec::kWireType) return skip_field();
    return read<Codec>(name, value ? *value : value.emplace());
  }

  template <class Codec>
  [[nodiscard]] bool read(const char* name, std::vector<typename Codec::Value>& values) {
    if (type_ == Codec::kWireType) return append<Codec>(values) || within(name);
    if (type_ != WireType::delimited) return skip_field();
    Cursor packed;
    if (!delimited(packed)) return within(name);
    for (Reader items = over(packed); items.remaining() > 0;) {
      if (!items.append<Codec>(values)) return within(name);
    }
    return true;
  }

  [[nodiscard]] bool skip_field(std::size_t group_depth = 0) {
    std::uint64_t number = 0;
    Cursor content;
    switch (type_) {
      case WireType::varint: return varint(number);
      case WireType::fixed64: return skip(sizeof(std::uint64_t));
      case WireType::fixed32: return skip(sizeof(std::uint32_t));
      case WireType::delimited: return delimited(content);
      case WireType::group_start: return skip_group(group_depth + 1);
      case WireType::group_end: break;
    }
    return refuse_key();
  }

  [[nodiscard]] bool varint(std::uint64_t& value) {
    const char* const start = reinterpret_cast<const char*>(cursor().at);
    const char* behind = start;
    try {
      value = protozero::decode_varint(&behind, start + remaining());
    } catch (const protozero::end_of_buffer_exception&) {
      return need(remaining() + 1);
    } catch (const protozero::varint_too_long_exception&) {
      return fail({.kind = ErrorKind::long_varint}, cursor());
    }
    return skip(static_cast<std::size_t>(behind - start));
  }

  [[nodiscard]] bool delimited(Cursor& content) {
    const Cursor start = cursor();
    std::uint64_t length = 0;
    if (!varint(length)) return false;
    if (length > remaining()) return fail({.kind = ErrorKind::overrun, .found = remaining(), .wanted = length}, start);
    content = cursor().first(length);
    return skip(static_cast<std::size_t>(length));
  }

  // Counts memory before it is allocated: two bytes of input can stand for a struct of hundreds.
  [[nodiscard]] bool spend(std::size_t size, Cursor at) {
    if (size > parse_->memory_limit - parse_->memory_used) {
      return fail({.kind = ErrorKind::memory_limit, .wanted = parse_->memory_limit}, at);
    }
    parse_->memory_used += size;
    return true;
  }

  [[nodiscard]] Reader over(Cursor content) const { return {content, *parse_}; }

 private:
  [[nodiscard]] bool key() {
    key_at_ = cursor();
    std::uint64_t bits = 0;
    if (!varint(bits)) return false;
    number_ = bits >> 3;
    type_ = static_cast<WireType>(bits & 7);
    return (number_ != 0 && bits <= UINT32_MAX && type_ <= WireType::fixed32) || refuse_key();
  }

  [[nodiscard]] bool refuse_key() const {
    return fail({.kind = ErrorKind::invalid_key, .found = number_, .wanted = exact(type_)}, key_at_);
  }

  [[nodiscard]] bool skip_group(std::size_t depth) {
    if (depth > kMaxGroupDepth) return fail({.kind = ErrorKind::too_deep, .wanted = kMaxGroupDepth}, key_at_);
    const std::uint64_t group = number_;
    while (key()) {
      if (type_ == WireType::group_end && number_ == group) return true;
      if (!skip_field(depth)) return false;
    }
    return false;
  }

  template <class Codec>
  [[nodiscard]] bool append(std::vector<typename Codec::Value>& values) {
    typename Codec::Value value{};
    if (!spend(Codec::kFootprint, cursor()) || !Codec::read(*this, value)) return within_item(values.size());
    values.push_back(std::move(value));
    return true;
  }

  Parse* parse_;
  Cursor key_at_;
  std::uint64_t number_ = 0;
  WireType type_ = WireType::varint;
};

// Writes fields into a buffer that has been measured for them. With no buffer it measures.
class Writer {
 public:
  explicit Writer(std::byte* buffer = nullptr) : buffer_(buffer) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  // The three kinds of member. A plain one is left out when it is zero or empty, and lists of numbers are packed.
  template <class Codec>
  void write(std::uint32_t number, const typename Codec::Value& value) {
    if (!Codec::is_default(value)) field<Codec>(number, value);
  }

  template <class Codec>
  void write(std::uint32_t number, const std::optional<typename Codec::Value>& value) {
    if (value) field<Codec>(number, *value);
  }

  template <class Codec>
  void write(std::uint32_t number, const std::vector<typename Codec::Value>& values) {
    if constexpr (Codec::kWireType == WireType::delimited) {
      for (const auto& value : values) field<Codec>(number, value);
    } else if (!values.empty()) {
      key(number, WireType::delimited);
      delimited([&](Writer& out) {
        for (const auto value : values) Codec::write(out, value);
      });
    }
  }

  void varint(std::uint64_t value) {
    size_ += buffer_ == nullptr ? protozero::length_of_varint(value)
                                : protozero::add_varint_to_buffer(reinterpret_cast<char*>(buffer_ + size_), value);
  }

  void append(Bytes bytes) {
    if (buffer_ != nullptr && !bytes.empty()) std::memcpy(buffer_ + size_, bytes.data(), bytes.size());
    size_ += bytes.size();
  }

  template <class Body>
  void delimited(const Body& body) {
    Writer counter;
    body(counter);
    varint(counter.size_);
    if (buffer_ == nullptr) {
      size_ += counter.size_;
    } else {
      body(*this);
    }
  }

 private:
  void key(std::uint32_t number, WireType type) { varint(number << 3 | static_cast<std::uint32_t>(type)); }

  template <class Codec>
  void field(std::uint32_t number, const typename Codec::Value& value) {
    key(number, Codec::kWireType);
    Codec::write(*this, value);
  }

  std::byte* buffer_;
  std::size_t size_ = 0;
};

}  // namespace ddgen::protobuf

#endif  // DDGEN_PROTOBUF_STREAM_HPP
