// The dependencies within a device task, and the traced tasks in their places.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/kernel/trace/tables.hpp"

namespace datadump::trace {

// A task's place in a topological order: every edge leads to a higher one.
using Position = std::uint32_t;

class TaskGraph {
 public:
  // `rows` are those of one device task. Fails if they hold a cycle.
  static Result<TaskGraph> build(std::span<const TopologyRow* const> rows, IdLayout layout, Notes& notes);

  [[nodiscard]] Position size() const { return static_cast<Position>(keys_.size()); }
  [[nodiscard]] std::optional<Position> find(TaskKey key) const;

  // In rising order.
  [[nodiscard]] std::span<const Position> successors(Position task) const {
    return std::span(edges_).subspan(first_edge_[task], first_edge_[task + 1] - first_edge_[task]);
  }

  // Tasks of different stages are ordered. A task that is ordered with all others is a stage of its own.
  // Stages rise with the position.
  [[nodiscard]] std::uint32_t stage(Position task) const { return stages_[task]; }

 private:
  void label_stages();

  std::vector<TaskKey> keys_;        // sorted
  std::vector<Position> positions_;  // of keys_
  std::vector<std::size_t> first_edge_;
  std::vector<Position> edges_;
  std::vector<std::uint32_t> stages_;
};

struct PlacedTask {
  Position position = 0;
  const Task* task = nullptr;
};

// One launch of one device task.
struct Batch {
  std::shared_ptr<const TaskGraph> graph;
  std::vector<PlacedTask> tasks;  // by position
};

// Nothing states the layout of the ids, so it is the one under which the topology has more of the tasks.
IdLayout find_id_layout(const Topology& topology, std::span<const Task> tasks);

// By device task and launch. A task that the topology lacks is left out, as damage. The result refers to `tasks`.
std::vector<Batch> place_tasks(const Topology& topology, std::span<const Task> tasks, IdLayout layout, Notes& notes);

}  // namespace datadump::trace
