#include "runtime/analysis/dataflow/declared_edges.hpp"

#include <algorithm>

namespace datadump::analysis {

Edge declared_edge(const store::Dump& reader, const Producer& producer, Operand source) {
  return {.source = source,
          .input = reader.find(store::Role::input, producer.input),
          .is_direct = producer.reading != Reading::overlap,
          .is_same_order = producer.reading == Reading::whole};
}

std::vector<Edge> DeclaredEdges::visit(const store::Dump& dump) {
  std::vector<Edge> edges;
  for (const Producer& producer : dump.call->producers) {
    const auto task = producer.step ? tasks_.end() : tasks_.find(producer.task);
    const store::Tensor* output =
        task != tasks_.end() ? task->second->find(store::Role::output, producer.output) : nullptr;
    if (output != nullptr) edges.push_back(declared_edge(dump, producer, {task->second, output}));
  }
  std::stable_partition(edges.begin(), edges.end(), [](const Edge& edge) { return edge.input == nullptr; });
  if (dump.task_id) tasks_[*dump.task_id] = &dump;
  return edges;
}

}  // namespace datadump::analysis
