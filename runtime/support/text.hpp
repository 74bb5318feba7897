// Small things to do with text. None depends on the locale.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/string_abi.hpp"

namespace datadump {

// All of `text` must be the number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// Takes `prefix` off `text`, and says whether it was there.
inline bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}
inline bool consume_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

std::string_view trimmed(std::string_view text);
std::string ascii_lowercase(std::string_view text);

// Always at least one part.
std::vector<std::string_view> split(std::string_view text, char separator);

// Compares runs of digits by their value, so that step 2 comes before step 10.
bool naturally_less(std::string_view a, std::string_view b);

// "1 file", "2 files".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace datadump
