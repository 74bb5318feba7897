#pragma once

#include <string_view>

#include "runtime/support/refuse.hpp"

namespace datadump {

inline constexpr std::size_t kMaxJsonDepth = 256;

// For a text that is to become a tree, each level of which costs far more than its one byte.
inline Outcome check_json_depth(std::string_view text) {
  std::size_t depth = 0;
  bool is_in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char byte = text[i];
    if (byte == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      i += byte == '\\' ? 1 : 0;
    } else if ((byte == '[' || byte == '{') && ++depth > kMaxJsonDepth) {
      return refuse(ProblemKind::too_large, "its JSON nests deeper than {} levels", kMaxJsonDepth);
    } else if ((byte == ']' || byte == '}') && depth > 0) {
      --depth;
    }
  }
  return {};
}

}  // namespace datadump
