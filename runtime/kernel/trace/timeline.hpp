// A trace as Chrome's JSON, which Perfetto and chrome://tracing open.
#pragma once

#include <cstddef>
#include <string>

#include "runtime/kernel/trace/recording.hpp"

namespace datadump::trace {

// What the JSON of every timeline begins with.
inline constexpr std::string_view kTimelineSignature = R"({"otherData":{"axis":)";

struct Timeline {
  std::string json;
  bool is_timed = false;  // false if the axis is only the order of events, as some have no time
  std::size_t tasks = 0;
  std::size_t cores = 0;
  std::size_t arrows = 0;
  std::size_t hung = 0;
};

// A lane for each core, a slice for each task, and an arrow for each dependency that the topology gives.
Timeline make_timeline(const Recording& recording, Notes& notes);

}  // namespace datadump::trace
