#include "runtime/analysis/dataflow/declared_edges.hpp"

#include <algorithm>

namespace datadump::analysis {

std::vector<Edge> DeclaredEdges::visit(const store::Dump& dump) {
  std::vector<Edge> edges;
  for (const Producer& producer : dump.call->producers) {
    const auto task = tasks_.find(producer.task);
    const store::Tensor* output =
        task != tasks_.end() ? task->second->find(store::Role::output, producer.output) : nullptr;
    if (output == nullptr) continue;
    edges.push_back({.source = {task->second, output},
                     .input = dump.find(store::Role::input, producer.input),
                     .is_direct = producer.reading != Reading::overlap,
                     .is_same_order = producer.reading == Reading::whole});
  }
  std::stable_partition(edges.begin(), edges.end(), [](const Edge& edge) { return edge.input == nullptr; });
  if (dump.task_id) tasks_[*dump.task_id] = &dump;
  return edges;
}

}  // namespace datadump::analysis
