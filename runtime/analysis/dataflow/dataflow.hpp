// A run as a graph: which operator wrote each input.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

// Null where there is none. A damaged file is a dump without a tensor.
struct Operand {
  const store::Dump* dump = nullptr;
  const store::Tensor* tensor = nullptr;
};

// An operator reads the output `source`, or a part of it.
struct Edge {
  Operand source;
  const store::Tensor* input = nullptr;
};

// Edges stay within one step of one device. It points into the Run.
class Dataflow {
 public:
  Dataflow() = default;
  // `dumps` are in run order.
  explicit Dataflow(std::vector<const store::Dump*> dumps);

  [[nodiscard]] const std::vector<const store::Dump*>& order() const { return order_; }

  [[nodiscard]] std::span<const Edge> edges_into(const store::Dump& reader) const;
  // Null if no dumped operator is known to have written `input`.
  [[nodiscard]] const Edge* edge_into(const store::Dump& reader, const store::Tensor& input) const;

 private:
  std::vector<const store::Dump*> order_;
  std::unordered_map<const store::Dump*, std::vector<Edge>> edges_;  // by reader, in the order of its inputs
};

}  // namespace datadump::analysis
