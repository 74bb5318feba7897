// The note that a budget leaves where dumping stopped. Its text is one line that says why.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace datadump {

inline constexpr std::string_view kStopNotePrefix = "dumping-stopped-";
inline constexpr std::string_view kStopNoteSuffix = ".txt";
inline constexpr std::size_t kMaxStopNoteSize = 4096;

inline std::string stop_note_name(std::uint64_t time_us) {
  return fmt::format("{}{}{}", kStopNotePrefix, time_us, kStopNoteSuffix);
}

constexpr bool is_stop_note(std::string_view name) {
  return name.starts_with(kStopNotePrefix) && name.ends_with(kStopNoteSuffix);
}

}  // namespace datadump
