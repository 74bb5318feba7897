#include "runtime/support/utf8.hpp"

#include <utf8cpp/utf8.h>

#include <algorithm>

#include "runtime/support/refuse.hpp"

namespace datadump {

Result<std::string_view> utf8_text(std::string_view bytes) {
  auto text = eight_bit_text(bytes);
  if (!text) return text;
  const std::string_view valid(bytes.begin(), utf8::find_invalid(bytes.begin(), bytes.end()));
  if (valid.size() == bytes.size()) return text;
  return not_utf8_at(valid.size()).in(fmt::format("line {}", std::ranges::count(valid, '\n') + 1));
}

Result<std::string_view> eight_bit_text(std::string_view bytes) {
  if (Outcome checked = check_not_utf16(bytes); !checked) return checked;
  if (const std::size_t nul = bytes.find('\0'); nul != std::string_view::npos)
    return refuse(ProblemKind::damaged, "byte {} is NUL: the file is damaged, or must be saved as UTF-8", nul);
  return without_byte_order_mark(bytes);
}

Outcome check_not_utf16(std::string_view start) {
  if (!start.starts_with("\xFF\xFE") && !start.starts_with("\xFE\xFF")) return {};
  return refuse(ProblemKind::unsupported, "the file is UTF-16; save it as UTF-8");
}

Outcome not_utf8_at(std::uint64_t offset) {
  return refuse(ProblemKind::unsupported, "the text is not UTF-8 at byte {}; save it as UTF-8", offset);
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(utf8::starts_with_bom(text.begin(), text.end()) ? sizeof(utf8::bom) : 0);
}

}  // namespace datadump
