// The edges that a framework wrote into its dumps. It saw the memory, so no other evidence is weighed against them.
#pragma once

#include <unordered_map>
#include <vector>

#include "runtime/analysis/dataflow/dataflow.hpp"

namespace datadump::analysis {

Edge declared_edge(const store::Dump& reader, const Producer& producer, Operand source);

// Walks one step in order.
class DeclaredEdges {
 public:
  // `dump` must have a Call. A producer that was not dumped, or is of an earlier step, gives no edge.
  std::vector<Edge> visit(const store::Dump& dump);

 private:
  std::unordered_map<std::uint32_t, const store::Dump*> tasks_;
};

}  // namespace datadump::analysis
