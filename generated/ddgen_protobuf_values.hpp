// Part of the library that code from datadump-gen stands on: what the header of a protobuf message needs.
#ifndef DDGEN_PROTOBUF_VALUES_HPP
#define DDGEN_PROTOBUF_VALUES_HPP

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "ddgen_stream.hpp"

namespace ddgen::protobuf {

class Reader;
class Writer;

// A `bytes` field: a span that compares by content. After a parse it points into the parsed input.
struct Borrowed : Bytes {
  Borrowed() = default;
  Borrowed(Bytes bytes) : Bytes(bytes) {}          // NOLINT(google-explicit-constructor)
  Borrowed(const Buffer& bytes) : Bytes(bytes) {}  // NOLINT(google-explicit-constructor)
  Borrowed(Buffer&&) = delete;                     // would dangle

  bool operator==(const Borrowed& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }
};

// How many bytes at the start of `text` are well-formed UTF-8. A `string` field must be so to its end.
[[nodiscard]] constexpr std::size_t utf8_prefix(std::string_view text) {
  const auto byte = [text](std::size_t at) { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U; };
  std::size_t at = 0;
  while (at < text.size()) {
    const unsigned lead = byte(at);
    if (lead >= 0x80 && (lead < 0xC2 || lead > 0xF4)) return at;
    const std::size_t size = 1U + (lead >= 0xC2 ? 1U : 0U) + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
    for (std::size_t i = 1; i < size; ++i) {
      if ((byte(at + i) & 0xC0) != 0x80) return at;
    }
    const unsigned second = byte(at + 1);
    const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
    const bool no_character = (lead == 0xED && second >= 0xA0) || (lead == 0xF4 && second >= 0x90);
    if (overlong || no_character) return at;
    at += size;
  }
  return at;
}

}  // namespace ddgen::protobuf

#endif  // DDGEN_PROTOBUF_VALUES_HPP
