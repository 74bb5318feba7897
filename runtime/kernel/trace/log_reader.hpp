// Puts the events of a log together into tasks.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/kernel/trace/operands.hpp"
#include "runtime/kernel/trace/syntax.hpp"

namespace datadump::trace {

// Events may come in any order, except that a task's inputs keep theirs, as do its outputs. When a task repeats an
// event that it has only once, its device task has been launched again, and all its tasks begin anew.
class LogReader {
 public:
  // A LogScanner's visitor. Fails for a malformed event of a task or a root instance; skips what it does not know.
  Outcome take(const Node& event, std::string_view prefix);

  [[nodiscard]] std::uint64_t events() const { return events_; }

  // In the order of their first events. Operands get their raw shapes where the attribute list gives them.
  std::vector<Task> finish() &&;

 private:
  // What is kept about a task only while the log is read.
  struct Progress {
    std::vector<Attribute> attributes;
    std::uint32_t once_seen = 0;  // a bit for each Term
    std::uint32_t inputs = 0;
    std::uint32_t outputs = 0;
  };
  // Each has an item for each launch.
  struct Instance {
    std::vector<std::string> names;
    std::vector<Extents> expressions;
  };

  Outcome take_task_event(const Node& id, const Node& action, std::string_view prefix);
  void take_root_event(const Node& id, const Node& action);
  std::size_t task_index(TaskKey key, Term action);

  std::vector<Task> tasks_;
  std::vector<Progress> progress_;
  std::unordered_map<TaskKey, std::size_t, TaskKey::Hash> latest_;
  std::map<std::uint32_t, std::uint32_t> launch_by_device_task_;
  std::map<std::pair<std::int64_t, std::int64_t>, Instance> instances_;  // by device task and dup
  std::uint64_t events_ = 0;
  std::uint64_t moments_ = 0;
};

}  // namespace datadump::trace
