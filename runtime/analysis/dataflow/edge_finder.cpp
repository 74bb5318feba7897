#include "runtime/analysis/dataflow/edge_finder.hpp"

#include <algorithm>
#include <deque>

#include "runtime/analysis/dataflow/contents.hpp"
#include "runtime/analysis/dataflow/declared_edges.hpp"
#include "runtime/analysis/dataflow/memory_map.hpp"
#include "runtime/analysis/dataflow/task_sequence.hpp"
#include "runtime/support/parallel.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Role;
using store::Tensor;

constexpr std::size_t kMaxNodesSkipped = 64;  // of the graph, in looking for the dumped producers of one operator

bool are_known_to_differ(const Tensor& input, const Tensor& output) {
  const auto ours = is_whole(input, output) ? fingerprint_of(input) : std::nullopt;
  return ours && fingerprint_of(output).value_or(*ours) != *ours;
}

// Walks a step in order of time, and knows at each operator what has been written so far.
class EdgeFinder {
 public:
  EdgeFinder(std::span<const Dump* const> step, const Graph* graph) : step_(step), graph_(graph), tasks_(step) {
    find_next_writers();
    take_fingerprints();
    // A producer that runs once is known wherever its clock puts it.
    std::unordered_map<const GraphOp*, std::size_t> runs;
    for (const Dump* dump : step_) {
      if (const GraphOp* node = node_of(*dump)) latest_runs_[node] = ++runs[node] == 1 ? dump : nullptr;
    }
  }

  std::vector<Edge> visit(const Dump& dump) {
    if (dump.call) return declared_.visit(dump);
    const GraphOp* node = node_of(dump);
    std::vector<Edge> edges;
    if (node != nullptr && !has_inputs(dump)) edges = graph_edges(*node, dump);
    for (const Tensor& input : tensors_of(dump, Role::input)) {
      Edge edge = node != nullptr ? graph_edge(*node, dump, input) : Edge();
      if (edge.source.dump == nullptr) edge = input.address != 0 ? address_edge(dump, input) : content_edge(input);
      if (edge.source.dump != nullptr) edges.push_back(edge);
    }

    if (node != nullptr) latest_runs_[node] = &dump;
    for (const Tensor& output : tensors_of(dump, Role::output)) {
      memory_.write({&dump, &output});
      if (const auto fingerprint = fingerprints_.find(&output);
          fingerprint != fingerprints_.end() && !dump.is_passthrough_module)
        by_content_[fingerprint->second] = {&dump, &output};
    }
    return edges;
  }

 private:
  [[nodiscard]] const GraphOp* node_of(const Dump& dump) const {
    return graph_ != nullptr ? graph_->find(dump.op_name) : nullptr;
  }

  // Clocks of different cores disagree, so the next write to an input's memory may really have come before the read.
  // That is not so for a later task of the same stream, nor for one that reads the memory itself.
  void find_next_writers() {
    MemoryMap later;
    for (std::size_t i = step_.size(); i-- > 0;) {
      const Dump* dump = step_[i];
      for (const Tensor& input : tensors_of(*dump, Role::input)) {
        const Operand writer = later.holder_of(input);
        if (writer.dump == nullptr || !is_whole(input, *writer.tensor)) continue;
        if (writer.dump->stream_id == dump->stream_id && writer.dump->task_id > dump->task_id) continue;
        if (std::ranges::count(tensors_of(*writer.dump, Role::input), input.address, &Tensor::address) == 0)
          next_writers_[&input] = writer;
      }
      for (const Tensor& output : tensors_of(*dump, Role::output)) later.write({dump, &output});
    }
  }

  // Of the inputs without an address, and of the outputs that they could be.
  void take_fingerprints() {
    std::vector<const Tensor*> tensors;
    for (const Dump* dump : step_) {
      for (const Tensor& input : tensors_of(*dump, Role::input)) {
        if (input.address == 0 && !dump->call) tensors.push_back(&input);
      }
    }
    std::unordered_set<std::uint64_t> sizes;
    for (const Tensor* input : tensors) sizes.insert(input->size);
    for (const Dump* dump : step_) {
      for (const Tensor& output : tensors_of(*dump, Role::output)) {
        if (sizes.contains(output.size)) tensors.push_back(&output);
      }
    }
    std::vector<std::optional<std::uint64_t>> taken(tensors.size());
    parallel_for(tensors.size(), [&](std::size_t i) { taken[i] = fingerprint_of(*tensors[i]); });
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (taken[i]) fingerprints_[tensors[i]] = *taken[i];
    }
  }

  [[nodiscard]] Operand dumped_output(const OutputName& name, const Dump& reader) const {
    const auto run = latest_runs_.find(graph_->find(name.op_name));
    if (run == latest_runs_.end() || run->second == nullptr || run->second == &reader) return {};
    const Tensor* output = run->second->find(Role::output, name.index);
    return output != nullptr ? Operand{run->second, output} : Operand();
  }

  [[nodiscard]] Edge graph_edge(const GraphOp& node, const Dump& reader, const Tensor& input) const {
    const Operand source =
        input.index < node.inputs.size() ? dumped_output(node.inputs[input.index], reader) : Operand();
    // A dump leaves out optional inputs and some constants, which shifts the numbers of the others.
    if (source.dump == nullptr || !is_whole(input, *source.tensor)) return {};
    const bool is_elsewhere =
        input.address != 0 && source.tensor->address != 0 && input.address != source.tensor->address;
    if (is_elsewhere && are_known_to_differ(input, *source.tensor)) return {};
    return {source, &input, true};
  }

  // For an operator whose inputs were not dumped. It looks through the producers that were not dumped either.
  [[nodiscard]] std::vector<Edge> graph_edges(const GraphOp& node, const Dump& reader) const {
    std::vector<Edge> edges;
    std::unordered_set<const GraphOp*> seen{&node};
    for (std::deque<std::pair<const GraphOp*, std::size_t>> open{{&node, 0}}; !open.empty(); open.pop_front()) {
      const auto [next, skipped] = open.front();
      for (const OutputName& name : next->inputs) {
        const GraphOp* producer = graph_->find(name.op_name);
        if (const Operand source = dumped_output(name, reader); source.dump != nullptr) {
          edges.push_back({.source = source, .skipped = tasks_.has_no_gap(*source.dump, reader) ? 0 : skipped});
        } else if (producer != nullptr && seen.size() <= kMaxNodesSkipped && seen.insert(producer).second) {
          open.emplace_back(producer, skipped + 1);
        }
      }
    }
    return edges;
  }

  [[nodiscard]] Edge address_edge(const Dump& reader, const Tensor& input) const {
    Operand source = memory_.holder_of(input);
    const bool shows_source = !holds_result(reader, input);
    if (const auto next = next_writers_.find(&input); next != next_writers_.end() && shows_source) {
      const auto fingerprint = fingerprint_of(input);
      if (fingerprint && fingerprint == fingerprint_of(*next->second.tensor) &&
          (source.dump == nullptr || fingerprint != fingerprint_of(*source.tensor))) {
        source = next->second;
      }
    }
    if (source.dump == nullptr) return {};
    // Memory is reused. Where a task is missing, other bytes mean that it was the producer.
    const bool is_direct = tasks_.has_no_gap(*source.dump, reader);
    if (!is_direct && shows_source && are_known_to_differ(input, *source.tensor)) return {};
    return {source, &input, is_direct};
  }

  [[nodiscard]] Edge content_edge(const Tensor& input) const {
    const auto fingerprint = fingerprints_.find(&input);
    const auto source = fingerprint != fingerprints_.end() ? by_content_.find(fingerprint->second) : by_content_.end();
    return source != by_content_.end() ? Edge{source->second, &input} : Edge();
  }

  const std::span<const Dump* const> step_;
  const Graph* graph_;
  const TaskSequence tasks_;
  std::unordered_map<const Tensor*, Operand> next_writers_;
  std::unordered_map<const Tensor*, std::uint64_t> fingerprints_;

  DeclaredEdges declared_;
  MemoryMap memory_;
  std::unordered_map<std::uint64_t, Operand> by_content_;
  std::unordered_map<const GraphOp*, const Dump*> latest_runs_;
};

}  // namespace

std::vector<std::vector<Edge>> find_edges(std::span<const Dump* const> step, const Graph* graph) {
  EdgeFinder finder(step, graph);
  std::vector<std::vector<Edge>> edges;
  edges.reserve(step.size());
  for (const Dump* dump : step) edges.push_back(finder.visit(*dump));
  return edges;
}

}  // namespace datadump::analysis
