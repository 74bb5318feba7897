// The characters of a name, which may be any bytes.
#pragma once

#include <utf8cpp/utf8.h>

#include <cstdint>
#include <string_view>

namespace datadump {

struct CodePoint {
  static constexpr std::uint32_t kInvalid = 0xFFFD;

  std::uint32_t value;
  std::size_t size;

  // Whether a terminal may act on it in place of showing it: a control, what reorders or breaks a line, or a byte that
  // is not UTF-8, which some take for a control too.
  [[nodiscard]] constexpr bool is_unsafe() const {
    const auto is_in = [&](std::uint32_t first, std::uint32_t last) { return value >= first && value <= last; };
    return value < 0x20 || is_in(0x7F, 0x9F) || value == 0x61C || is_in(0x200E, 0x200F) || is_in(0x2028, 0x202E) ||
           is_in(0x2066, 0x2069) || (value == kInvalid && size == 1);
  }
};

// `text` is not empty. A byte that is not UTF-8 gives kInvalid, with size 1.
inline CodePoint first_code_point(std::string_view text) {
  if (const auto lead = static_cast<unsigned char>(text[0]); lead < 0x80) return {lead, 1};
  const std::string_view longest = text.substr(0, 4);
  if (utf8::find_invalid(longest.begin(), longest.end()) == longest.begin()) return {CodePoint::kInvalid, 1};
  const char* end = text.data();
  const std::uint32_t value = utf8::unchecked::next(end);
  return {value, static_cast<std::size_t>(end - text.data())};
}

}  // namespace datadump
