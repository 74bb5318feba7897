#include "runtime/support/log.hpp"

#include <unistd.h>

#include <tuple>

#include <fmt/format.h>

#include "runtime/support/code_point.hpp"

namespace datadump {

void log_to_stderr(Severity severity, std::string_view message) {
  const std::string line =
      fmt::format("datadump: {}: {}\n", severity == Severity::warning ? "warning" : "error", printable(message));
  std::ignore = ::write(STDERR_FILENO, line.data(), line.size());  // there is nowhere to report a failure
}

std::string printable(std::string_view text) {
  const auto plain = std::ranges::find_if(text, [](char byte) { return byte < ' ' || byte > '~'; }) - text.begin();
  std::string shown(text.substr(0, plain));
  text.remove_prefix(plain);
  while (!text.empty()) {
    const CodePoint first = first_code_point(text);
    if (!first.is_unsafe()) {
      shown += text.substr(0, first.size);
    } else {
      for (const char byte : text.substr(0, first.size))
        shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    text.remove_prefix(first.size);
  }
  return shown;
}

}  // namespace datadump
