// Finds the files of a trace, and reads them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "runtime/kernel/trace/task_graph.hpp"

namespace datadump::trace {

inline constexpr std::uint64_t kMaxTableSize = std::uint64_t{2} << 30;

enum class Source { log, table };

// What the tasks are wanted for.
enum class Purpose {
  operands,  // needs the topology
  progress,  // starts and finishes: only a log has them, and the topology is optional
};

struct Request {
  std::filesystem::path path;  // a log, an access table, or a directory that holds them at any depth
  Purpose purpose = Purpose::operands;
  std::optional<Source> source{};    // by default the table, if there is one and it will do
  std::filesystem::path topology{};  // by default the one in the directory, or near the file
};

struct Recording {
  Source source = Source::log;
  std::vector<Task> tasks{};
  std::optional<Topology> topology{};
  IdLayout layout = IdLayout::current;
  std::vector<std::filesystem::path> files = {};  // all that it could have been read from

  // None without a topology.
  [[nodiscard]] std::vector<Batch> batches(Notes& notes) const;
  // The tasks that started and never finished, in the order of their starts.
  [[nodiscard]] std::vector<const Task*> hung() const;
};

// Fails if a needed file is missing, or if the log has no events that serve the purpose.
Result<Recording> read_recording(const Request& request, Notes& notes);

}  // namespace datadump::trace
