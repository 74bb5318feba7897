// Part of the library that code from datadump-gen stands on: the codecs of protobuf's types. Only generated sources
// include it, so that users of a generated header do not need protozero.
#ifndef DDGEN_PROTOBUF_HPP
#define DDGEN_PROTOBUF_HPP

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <protozero/varint.hpp>
#include <string>
#include <type_traits>

#include "ddgen_protobuf_stream.hpp"
#include "ddgen_protobuf_values.hpp"
#include "ddgen_scalars.hpp"

namespace ddgen::protobuf {

// Integers, bools and enums. A negative number takes ten bytes, and a reader drops the bits that it has no room for.
template <class T>
struct Varint {
  using Value = T;
  static constexpr WireType kWireType = WireType::varint;
  static constexpr std::size_t kFootprint = 8;

  static bool is_default(T value) { return value == T{}; }
  static bool read(Reader& in, T& value) {
    std::uint64_t bits = 0;
    if (!in.varint(bits)) return false;
    value = static_cast<T>(bits);
    return true;
  }
  static void write(Writer& out, T value) { out.varint(static_cast<std::uint64_t>(value)); }
};

template <class T>
struct Zigzag : Varint<T> {
  static bool read(Reader& in, T& value) {
    std::make_unsigned_t<T> bits = 0;
    if (!Varint<decltype(bits)>::read(in, bits)) return false;
    value = static_cast<T>(protozero::decode_zigzag64(bits));
    return true;
  }
  static void write(Writer& out, T value) { out.varint(protozero::encode_zigzag64(value)); }
};

template <class T>
struct Fixed {
  using Value = T;
  using Stored = Int<T, std::endian::little>;
  using Raw = std::array<std::byte, sizeof(T)>;
  static constexpr WireType kWireType = sizeof(T) == 4 ? WireType::fixed32 : WireType::fixed64;
  static constexpr std::size_t kFootprint = 8;

  static bool is_default(T value) { return std::bit_cast<Raw>(value) == Raw{}; }  // -0.0 is written
  static bool read(Reader& in, T& value) {
    if (!in.need(sizeof(T))) return false;
    value = Stored::view(in.cursor());
    return in.skip(sizeof(T));
  }
  static void write(Writer& out, T value) {
    Raw raw{};
    Stored::store(raw.data(), value);
    out.append(raw);
  }
};

struct Blob {
  using Value = Borrowed;
  static constexpr WireType kWireType = WireType::delimited;
  static constexpr std::size_t kFootprint = 16;

  static bool is_default(Bytes value) { return value.empty(); }
  static bool read(Reader& in, Borrowed& value) {
    Cursor content;
    if (!in.delimited(content)) return false;
    value = content.rest();
    return true;
  }
  static void write(Writer& out, Bytes value) {
    out.varint(value.size());
    out.append(value);
  }
};

struct String {
  using Value = std::string;
  static constexpr WireType kWireType = WireType::delimited;
  static constexpr std::size_t kFootprint = 32;

  static bool is_default(const std::string& value) { return value.empty(); }
  static bool read(Reader& in, std::string& value) {
    Cursor content;
    if (!in.delimited(content) || !in.spend(content.remaining(), content)) return false;
    value.assign(reinterpret_cast<const char*>(content.at), content.remaining());
    const std::size_t valid = utf8_prefix(value);
    return valid == value.size() || in.fail({.kind = ErrorKind::not_utf8}, content.after(valid));
  }
  static void write(Writer& out, const std::string& value) { Blob::write(out, std::as_bytes(std::span(value))); }
};

template <class Message>
struct Nested {
  using Value = Message;
  static constexpr WireType kWireType = WireType::delimited;
  static constexpr std::size_t kFootprint = Message::Codec::kFootprint;

  static bool read(Reader& in, Message& value) {
    Cursor content;
    if (!in.delimited(content)) return false;
    Reader fields = in.over(content);
    return Message::Codec::read(fields, value);
  }
  static void write(Writer& out, const Message& value) {
    out.delimited([&](Writer& body) { Message::Codec::write(body, value); });
  }
};

template <class Message>
Result<Message> parse(Bytes bytes, std::size_t memory_limit) {
  Reader::Parse state{memory_limit};
  Reader in(Cursor::over(bytes), state);
  Message value;
  if (!Message::Codec::read(in, value)) return state.error;
  return value;
}

// The parser reads what was written, so that the encoder cannot accept anything that the parser refuses.
template <class Message>
Result<Buffer> encode(const Message& value) {
  Writer counter;
  Message::Codec::write(counter, value);
  Buffer buffer(counter.size());
  Writer out(buffer.data());
  Message::Codec::write(out, value);
  if (const auto parsed = Message::parse(buffer); !parsed) return parsed.error();
  return buffer;
}

}  // namespace ddgen::protobuf

#endif  // DDGEN_PROTOBUF_HPP
