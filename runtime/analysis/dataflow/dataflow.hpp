// A run as a graph: which operator wrote each input.
#pragma once

#include <cstddef>
#include <span>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runtime/analysis/dataflow/graph.hpp"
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
  const store::Tensor* input = nullptr;  // null if it was not dumped
  // No operator that was left out of the dump can have written the memory in between. So if the input is not what
  // the source holds, something overwrote it.
  bool is_direct = false;
  std::size_t skipped = 0;     // operators between the two that were left out, where that is known
  bool is_same_order = false;  // the input is declared to be all of the source, element for element

  // Whether hashes prove that the input is not what the source holds.
  [[nodiscard]] bool has_other_bytes() const {
    return is_same_order && input != nullptr && input->hash && source.tensor->hash &&
           input->hash != source.tensor->hash;
  }
};

// A device dumps an operator after it has run. So an input at the address of one of its outputs shows the result,
// unless the inputs were dumped beforehand in a file of their own.
bool holds_result(const store::Dump& dump, const store::Tensor& input);

// An output that a module returned, or that the backward pass handed to a parameter.
struct Return {
  const Returned* declared;
  Operand source;
  const store::Dump* before;  // the call that came next
};

// Edges stay within one device, and until follow_calls() within one step. The evidence for one is, strongest first: the
// dump's own Call, the compiled graph, the other run (see carry_over), addresses, and equal content. It points into the
// Run.
class Dataflow {
 public:
  Dataflow() = default;
  // `dumps` are in run order. `graph` may be null. Where heads leave a doubt, it reads a few bytes of the tensors.
  explicit Dataflow(std::vector<const store::Dump*> dumps, const Graph* graph = nullptr);

  // Gives the operators whose inputs were not dumped the edges that their counterparts have in `other`, which is the
  // same model. `partners` has the output of `other` for each of ours that has one.
  using Partners = std::unordered_map<const store::Tensor*, Operand>;
  void carry_over(const Dataflow& other, const Partners& partners);

  // Adds the edges from earlier steps that calls declare, and finds what their modules returned.
  void follow_calls();
  // In run order.
  [[nodiscard]] std::span<const Return> returns() const { return returns_; }

  // Gives an operator other edges. One that is new must then be put in its place by set_order().
  void set_edges(const store::Dump& reader, std::vector<Edge> edges) { edges_[&reader] = std::move(edges); }
  void set_order(std::vector<const store::Dump*> order) { order_ = std::move(order); }

  // Adds an operator that ran after all others. `edges` are all that it has, and point at those.
  void append(const store::Dump& dump, std::vector<Edge> edges);

  // Each producer comes before its readers. Otherwise it is the order that was given.
  [[nodiscard]] const std::vector<const store::Dump*>& order() const { return order_; }

  // If not, it may read anything. If so and it has no inputs, it is a constant or an input of the model.
  [[nodiscard]] bool knows_inputs_of(const store::Dump& reader) const;

  [[nodiscard]] std::span<const Edge> edges_into(const store::Dump& reader) const;
  // Null if no dumped operator is known to have written `input`.
  [[nodiscard]] const Edge* edge_into(const store::Dump& reader, const store::Tensor& input) const;

  // The operators of their device that ran after the one and before the other.
  [[nodiscard]] std::vector<const store::Dump*> between(const store::Dump& producer, const store::Dump& reader) const;

 private:
  void sort_topologically();

  std::vector<const store::Dump*> order_;
  // By reader, in the order of its inputs. An entry, even an empty one, says that its inputs are known.
  std::unordered_map<const store::Dump*, std::vector<Edge>> edges_;
  std::unordered_set<const store::Place*> steps_with_inputs_;
  std::vector<Return> returns_;
};

// What all steps of one model on one device have in common.
inline auto series_of(const store::Place& place) {
  return std::tuple<std::string_view, std::optional<std::uint64_t>, std::string_view, std::optional<std::uint64_t>>(
      place.prefix, place.device, place.model, place.model_id);
}
using Series = decltype(series_of(std::declval<store::Place>()));

std::span<const store::Tensor> tensors_of(const store::Dump& dump, store::Role role);
bool has_inputs(const store::Dump& dump);
// Whether it has inputs, and not only because it made a NaN in a run of outputs.
bool shows_inputs_are_dumped(const store::Dump& dump);

}  // namespace datadump::analysis
