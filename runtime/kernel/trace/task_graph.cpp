#include "runtime/kernel/trace/task_graph.hpp"

#include <algorithm>
#include <map>

namespace datadump::trace {
namespace {

using Adjacency = std::vector<std::vector<std::uint32_t>>;

std::optional<std::uint32_t> index_in(const std::vector<TaskKey>& sorted, TaskKey key) {
  const auto found = std::ranges::lower_bound(sorted, key);
  if (found == sorted.end() || *found != key) return std::nullopt;
  return static_cast<std::uint32_t>(found - sorted.begin());
}

// Depth first, so that the tasks of one branch stay together. It lacks the tasks on a cycle, and all behind them.
std::vector<std::uint32_t> topological_order(const Adjacency& successors) {
  std::vector<std::uint32_t> waiting_for(successors.size());
  for (const auto& list : successors) {
    for (const std::uint32_t successor : list) ++waiting_for[successor];
  }
  std::vector<std::uint32_t> ready;
  for (auto task = static_cast<std::uint32_t>(successors.size()); task-- > 0;) {
    if (waiting_for[task] == 0) ready.push_back(task);
  }
  std::vector<std::uint32_t> order;
  while (!ready.empty()) {
    order.push_back(ready.back());
    ready.pop_back();
    const auto& list = successors[order.back()];
    std::copy_if(list.rbegin(), list.rend(), std::back_inserter(ready),
                 [&](std::uint32_t successor) { return --waiting_for[successor] == 0; });
  }
  return order;
}

// Every task that is missing from `order` has a predecessor that is missing too, so going back ends in a cycle.
std::uint32_t task_on_cycle(const Adjacency& successors, const std::vector<std::uint32_t>& order) {
  std::vector<bool> placed(successors.size());
  for (const std::uint32_t task : order) placed[task] = true;
  std::vector<std::uint32_t> predecessor(successors.size());
  std::uint32_t at = 0;
  for (std::uint32_t task = 0; task < successors.size(); ++task) {
    if (placed[task]) continue;
    at = task;
    for (const std::uint32_t successor : successors[task]) predecessor[successor] = task;
  }
  for (std::size_t step = 0; step < successors.size(); ++step) at = predecessor[at];
  return at;
}

// By the indexes of `keys`.
Adjacency read_edges(std::span<const TopologyRow* const> rows, const std::vector<TaskKey>& keys, IdLayout layout,
                     Notes& notes) {
  Adjacency successors(keys.size());
  std::vector<bool> seen(keys.size());
  for (const TopologyRow* row : rows) {
    const TaskKey key = key_of(row->device_task, row->id, layout);
    std::vector<std::uint32_t> list;
    for (const std::uint32_t id : row->successors) {
      const TaskKey successor = key_of(row->device_task, id, layout);
      if (const auto index = index_in(keys, successor)) {
        list.push_back(*index);
      } else {
        notes.warnings.add(fmt::format("the topology has no row for {}, a successor of task {}; races may be false",
                                       to_text(successor), to_text(key)));
      }
    }
    std::ranges::sort(list);
    list.erase(std::unique(list.begin(), list.end()), list.end());
    const std::uint32_t index = *index_in(keys, key);
    if (!seen[index]) {
      successors[index] = std::move(list);
    } else if (successors[index] != list) {  // another launch may repeat a row
      notes.damage.add(fmt::format("the topology has two different rows for task {}", to_text(key)));
    }
    seen[index] = true;
  }
  return successors;
}

}  // namespace

Result<TaskGraph> TaskGraph::build(std::span<const TopologyRow* const> rows, IdLayout layout, Notes& notes) {
  TaskGraph graph;
  for (const TopologyRow* row : rows) graph.keys_.push_back(key_of(row->device_task, row->id, layout));
  std::ranges::sort(graph.keys_);
  graph.keys_.erase(std::unique(graph.keys_.begin(), graph.keys_.end()), graph.keys_.end());

  const Adjacency successors = read_edges(rows, graph.keys_, layout, notes);
  const std::vector<std::uint32_t> order = topological_order(successors);
  if (order.size() < graph.size()) {
    return failure(Status::invalid_param, "in the topology, task {} waits for itself",
                   to_text(graph.keys_[task_on_cycle(successors, order)]));
  }
  graph.positions_.resize(order.size());
  for (Position position = 0; position < order.size(); ++position) graph.positions_[order[position]] = position;
  graph.first_edge_.push_back(0);
  for (const std::uint32_t task : order) {
    for (const std::uint32_t successor : successors[task]) graph.edges_.push_back(graph.positions_[successor]);
    std::ranges::sort(std::span(graph.edges_).last(successors[task].size()));
    graph.first_edge_.push_back(graph.edges_.size());
  }
  graph.label_stages();
  return graph;
}

std::optional<Position> TaskGraph::find(TaskKey key) const {
  const auto index = index_in(keys_, key);
  return index ? std::optional(positions_[*index]) : std::nullopt;
}

// All earlier tasks reach a task if each of them has a successor no later than it, and likewise the other way round.
void TaskGraph::label_stages() {
  std::vector<std::int64_t> reached_from(size() + 1, -1);  // first the latest predecessor, then its least from here on
  for (Position task = 0; task < size(); ++task) {
    for (const Position successor : successors(task)) reached_from[successor] = task;
  }
  reached_from.back() = size();
  for (Position task = size(); task-- > 0;) reached_from[task] = std::min(reached_from[task], reached_from[task + 1]);

  Position joined_at = 0;  // the latest of the first successors so far
  std::uint32_t stage = 0;
  for (Position task = 0; task < size(); ++task) {
    const bool is_barrier = joined_at <= task && reached_from[task + 1] >= task;
    stages_.push_back(stage + (is_barrier ? 1 : 0));
    stage += is_barrier ? 2 : 0;
    joined_at = std::max(joined_at, successors(task).empty() ? size() : successors(task).front());
  }
}

IdLayout find_id_layout(const Topology& topology, std::span<const Task> tasks) {
  const auto matches = [&](IdLayout layout) {
    std::vector<TaskKey> keys;
    keys.reserve(topology.size());
    for (const TopologyRow& row : topology) keys.push_back(key_of(row.device_task, row.id, layout));
    std::ranges::sort(keys);
    return std::ranges::count_if(tasks, [&](const Task& task) { return index_in(keys, task.key).has_value(); });
  };
  const auto current = matches(IdLayout::current);
  return current < std::ssize(tasks) && matches(IdLayout::old) > current ? IdLayout::old : IdLayout::current;
}

std::vector<Batch> place_tasks(const Topology& topology, std::span<const Task> tasks, IdLayout layout, Notes& notes) {
  struct DeviceTask {
    std::vector<const TopologyRow*> rows;
    std::map<std::uint32_t, std::vector<const Task*>> launches;
  };
  std::map<std::uint32_t, DeviceTask> device_tasks;
  for (const TopologyRow& row : topology) device_tasks[row.device_task].rows.push_back(&row);
  for (const Task& task : tasks) device_tasks[task.key.device_task].launches[task.launch].push_back(&task);

  std::vector<Batch> batches;
  for (const auto& [number, device_task] : device_tasks) {
    if (device_task.launches.empty()) continue;
    auto built = TaskGraph::build(device_task.rows, layout, notes);
    if (!built) {
      notes.damage.add(built.error().reason());
      continue;
    }
    const auto graph = std::make_shared<const TaskGraph>(std::move(*built));
    for (const auto& [launch, launched] : device_task.launches) {
      Batch& batch = batches.emplace_back(Batch{graph, {}});
      for (const Task* task : launched) {
        if (const auto position = graph->find(task->key)) {
          batch.tasks.push_back({*position, task});
        } else {
          notes.damage.add(fmt::format("the topology has no row for {}", title(*task)));
        }
      }
      std::ranges::sort(batch.tasks, {}, &PlacedTask::position);
    }
  }
  return batches;
}

}  // namespace datadump::trace
