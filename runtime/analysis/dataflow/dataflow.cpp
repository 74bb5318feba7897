#include "runtime/analysis/dataflow/dataflow.hpp"

#include <algorithm>
#include <functional>
#include <queue>

#include "runtime/analysis/dataflow/edge_finder.hpp"

namespace datadump::analysis {

using store::Dump;
using store::Role;
using store::Tensor;

std::span<const Tensor> tensors_of(const Dump& dump, Role role) {
  return {std::ranges::lower_bound(dump.tensors, role, {}, &Tensor::role),
          std::ranges::upper_bound(dump.tensors, role, {}, &Tensor::role)};
}

bool has_inputs(const Dump& dump) { return !dump.tensors.empty() && dump.tensors.front().role == Role::input; }

bool shows_inputs_are_dumped(const Dump& dump) {
  return has_inputs(dump) && dump.tensors.front().has_csv_statistics == dump.tensors.back().has_csv_statistics;
}

bool holds_result(const Dump& dump, const Tensor& input) {
  if (input.role != Role::input || input.address == 0) return false;
  return std::ranges::any_of(tensors_of(dump, Role::output), [&](const Tensor& output) {
    const bool overlaps = input.address - output.address < output.size || output.address - input.address < input.size;
    return overlaps && output.storage.file == input.storage.file;
  });
}

Dataflow::Dataflow(std::vector<const Dump*> dumps, const Graph* graph) : order_(std::move(dumps)) {
  for (const Dump* dump : order_) {
    if (shows_inputs_are_dumped(*dump)) steps_with_inputs_.insert(dump->place);
  }
  std::unordered_map<const store::Place*, std::vector<const Dump*>> steps;
  for (const Dump* dump : order_) {
    if (graph != nullptr || dump->call || steps_with_inputs_.contains(dump->place)) steps[dump->place].push_back(dump);
  }
  for (const auto& [place, step] : steps) {
    std::vector<std::vector<Edge>> edges = find_edges(step, graph);
    for (std::size_t i = 0; i < step.size(); ++i) {
      const GraphOp* node = graph != nullptr ? graph->find(step[i]->op_name) : nullptr;
      if (!edges[i].empty() || (node != nullptr && node->inputs.empty())) edges_[step[i]] = std::move(edges[i]);
    }
  }
  sort_topologically();
}

void Dataflow::append(const Dump& dump, std::vector<Edge> edges) {
  order_.push_back(&dump);
  edges_[&dump] = std::move(edges);
}

bool Dataflow::knows_inputs_of(const Dump& reader) const {
  return steps_with_inputs_.contains(reader.place) || edges_.contains(&reader);
}

std::span<const Edge> Dataflow::edges_into(const Dump& reader) const {
  const auto found = edges_.find(&reader);
  return found != edges_.end() ? found->second : std::span<const Edge>();
}

const Edge* Dataflow::edge_into(const Dump& reader, const Tensor& input) const {
  const std::span<const Edge> edges = edges_into(reader);
  const auto found = std::ranges::lower_bound(edges, &input, {}, &Edge::input);
  return found != edges.end() && found->input == &input ? &*found : nullptr;
}

std::vector<const Dump*> Dataflow::between(const Dump& producer, const Dump& reader) const {
  std::vector<const Dump*> found;
  const auto first = std::ranges::find(order_, &producer);
  const auto last = std::find(first, order_.end(), &reader);
  std::copy_if(first, last, std::back_inserter(found), [&](const Dump* dump) {
    const bool is_near = producer.place == reader.place ? dump->place == reader.place
                                                        : series_of(*dump->place) == series_of(*reader.place);
    return dump != &producer && is_near;
  });
  return found;
}

// A reader that was stamped before its producer waits for it. Where edges form a cycle, time decides, and the edge
// that still points backwards is dropped.
void Dataflow::sort_topologically() {
  if (edges_.empty()) return;
  std::unordered_map<const Dump*, std::size_t> numbers;
  numbers.reserve(order_.size());
  for (const Dump* dump : order_) numbers.emplace(dump, numbers.size());

  std::vector<std::vector<std::size_t>> readers(order_.size());
  std::vector<std::size_t> awaited(order_.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t i = 0; i < order_.size(); ++i) {
    for (const Edge& edge : edges_into(*order_[i])) readers[numbers.at(edge.source.dump)].push_back(i);
    awaited[i] = edges_into(*order_[i]).size();
    if (awaited[i] == 0) ready.push(i);
  }

  std::vector<const Dump*> sorted;
  std::vector<bool> is_sorted(order_.size());
  for (std::size_t earliest = 0; sorted.size() < order_.size();) {
    if (ready.empty()) {
      while (is_sorted[earliest]) ++earliest;
      std::erase_if(edges_[order_[earliest]], [&](const Edge& edge) { return !is_sorted[numbers[edge.source.dump]]; });
      ready.push(earliest);
    }
    const std::size_t next = ready.top();
    ready.pop();
    is_sorted[next] = true;
    sorted.push_back(order_[next]);
    for (const std::size_t reader : readers[next]) {
      if (--awaited[reader] == 0 && !is_sorted[reader]) ready.push(reader);
    }
  }
  order_ = std::move(sorted);
}

}  // namespace datadump::analysis
