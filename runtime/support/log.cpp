#include "runtime/support/log.hpp"

#include <unistd.h>

#include <tuple>

#include <fmt/format.h>

namespace datadump {

void log_to_stderr(Severity severity, std::string_view message) {
  const std::string line =
      fmt::format("datadump: {}: {}\n", severity == Severity::warning ? "warning" : "error", printable(message));
  std::ignore = ::write(STDERR_FILENO, line.data(), line.size());  // there is nowhere to report a failure
}

std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == 0xC2 && next >= 0x80 && next <= 0x9F) {  // U+0080 to U+009F, the second set of controls
      shown += fmt::format("\\x{:02x}\\x{:02x}", byte, next);
      ++i;
    } else if (byte < 0x20 || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += text[i];
    }
  }
  return shown;
}

}  // namespace datadump
