#include "runtime/support/text.hpp"

#include <algorithm>
#include <tuple>

namespace datadump {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string ascii_lowercase(std::string_view text) {
  std::string lower(text);
  for (char& byte : lower) byte = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  parts.reserve(static_cast<std::size_t>(std::ranges::count(text, separator)) + 1);
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

bool naturally_less(std::string_view a, std::string_view b) {
  // A run of digits, or else one byte, as something to compare.
  const auto take = [](std::string_view& text) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::string_view part = text.substr(0, std::max<std::size_t>(digits, 1));
    const std::string_view value = part.substr(std::min(part.find_first_not_of('0'), part.size()));
    text.remove_prefix(part.size());
    return std::tuple(digits > 0 ? '0' : part[0], value.size(), value, part.size());
  };
  while (!a.empty() && !b.empty()) {
    const auto first = take(a);
    const auto second = take(b);
    if (first != second) return first < second;
  }
  return !b.empty();
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace datadump
