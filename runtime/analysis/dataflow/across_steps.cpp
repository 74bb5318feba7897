// Dataflow::follow_calls. A cache, a weight and an optimiser's state have their producers in earlier steps.
#include <algorithm>
#include <map>

#include "runtime/analysis/dataflow/dataflow.hpp"
#include "runtime/analysis/dataflow/declared_edges.hpp"

namespace datadump::analysis {

void Dataflow::follow_calls() {
  using Tasks = std::unordered_map<std::uint32_t, const store::Dump*>;
  std::map<Series, std::map<std::optional<std::uint64_t>, Tasks>> seen;
  for (const store::Dump* dump : order_) {
    if (!dump->call) continue;
    auto& steps = seen[series_of(*dump->place)];
    const auto output_of = [&](const Producer& producer) {
      const Tasks& tasks = steps[producer.step ? producer.step : dump->place->step];
      const auto task = tasks.find(producer.task);
      return task != tasks.end() ? Operand{task->second, task->second->find(store::Role::output, producer.output)}
                                 : Operand();
    };
    for (const Producer& producer : dump->call->producers) {
      const Operand source = producer.step ? output_of(producer) : Operand();
      if (source.tensor == nullptr) continue;
      const Edge edge = declared_edge(*dump, producer, source);
      std::vector<Edge>& edges = edges_[dump];
      edges.insert(std::ranges::upper_bound(edges, edge.input, {}, &Edge::input), edge);
    }
    for (const Returned& each : dump->call->returned) {
      if (const Operand source = output_of(each.producer); source.tensor != nullptr)
        returns_.push_back({&each, source, dump});
    }
    if (dump->task_id) steps[dump->place->step][*dump->task_id] = dump;
  }
}

}  // namespace datadump::analysis
