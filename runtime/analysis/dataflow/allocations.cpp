#include "runtime/analysis/dataflow/allocations.hpp"

#include <map>

#include "runtime/analysis/dataflow/task_sequence.hpp"

namespace datadump::analysis {

std::unordered_set<const store::Tensor*> unused_allocations(const Dataflow& dataflow) {
  std::unordered_map<const store::Place*, std::vector<const store::Dump*>> steps;
  for (const store::Dump* dump : dataflow.order()) {
    if (dataflow.knows_inputs_of(*dump)) steps[dump->place].push_back(dump);
  }
  std::unordered_set<const store::Tensor*> unused;
  for (const auto& [place, step] : steps) {
    const TaskSequence tasks(step);
    std::map<std::uint64_t, Operand> fresh;
    for (const store::Dump* dump : step) {
      for (const store::Tensor& output : dump->tensors) {
        if (output.role != store::Role::output || output.address == 0) continue;
        const auto earlier = fresh.extract(output.address);
        if (!earlier.empty() && tasks.has_no_gap(*earlier.mapped().dump, *dump)) unused.insert(earlier.mapped().tensor);
        if (!has_inputs(*dump) && dataflow.edges_into(*dump).empty()) fresh[output.address] = {dump, &output};
      }
    }
  }
  return unused;
}

}  // namespace datadump::analysis
