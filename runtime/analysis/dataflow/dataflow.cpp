#include "runtime/analysis/dataflow/dataflow.hpp"

#include <algorithm>

#include "runtime/analysis/dataflow/memory_map.hpp"

namespace datadump::analysis {

Dataflow::Dataflow(std::vector<const store::Dump*> dumps) : order_(std::move(dumps)) {
  std::unordered_map<const store::Place*, MemoryMap> steps;
  for (const store::Dump* dump : order_) {
    MemoryMap& memory = steps[dump->place];
    for (const store::Tensor& tensor : dump->tensors) {
      if (tensor.role == store::Role::output) memory.write({dump, &tensor});
      if (tensor.role != store::Role::input) continue;
      if (const Operand source = memory.holder_of(tensor); source.dump != nullptr)
        edges_[dump].push_back({source, &tensor});
    }
  }
}

std::span<const Edge> Dataflow::edges_into(const store::Dump& reader) const {
  const auto found = edges_.find(&reader);
  return found != edges_.end() ? found->second : std::span<const Edge>();
}

const Edge* Dataflow::edge_into(const store::Dump& reader, const store::Tensor& input) const {
  const std::span<const Edge> edges = edges_into(reader);
  const auto found = std::ranges::lower_bound(edges, &input, {}, &Edge::input);
  return found != edges.end() && found->input == &input ? &*found : nullptr;
}

}  // namespace datadump::analysis
