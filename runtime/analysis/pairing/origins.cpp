#include "runtime/analysis/pairing/origins.hpp"

#include <algorithm>
#include <map>

#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {
namespace {

bool holds_floats(const store::Tensor& tensor) {
  return store::has_values(tensor) && !is_integer(*parts_of(tensor.data_type)->type->encoding);
}

bool is_paired_by_name(const Pair& pair) {
  return pair.golden.dump != nullptr && flat_name(pair.golden.dump->op_name) == flat_name(pair.actual.dump->op_name);
}

// The output that `pair` holds again in another layout or precision, if the compiler added its operator to do that.
const store::Tensor* converted_by(const PairedOperator& paired, const Pair& pair, const Dataflow& dataflow) {
  const store::Dump& dump = *pair.actual.dump;
  const bool is_added = paired.node != nullptr ? paired.node->original_names.empty() : !is_paired_by_name(pair);
  if (!is_added || !is_conversion(paired.node != nullptr ? paired.node->type : dump.op_type)) return nullptr;
  const std::span<const Edge> edges = dataflow.edges_into(dump);
  if (edges.size() != 1 || edges[0].skipped > 0) return nullptr;
  const store::Tensor& source = *edges[0].source.tensor;
  const bool is_as_long =
      store::may_include_padding(source) || store::may_include_padding(*pair.actual.tensor) ||
      element_count(store::logical_shape(source)) == element_count(store::logical_shape(*pair.actual.tensor));
  return is_as_long && holds_floats(source) == holds_floats(*pair.actual.tensor) ? &source : nullptr;
}

void copy_partner(const Pair& from, Pair& to) { to = {to.actual, from.golden, from.origin}; }

}  // namespace

void settle_origins(std::span<PairedOperator> operators, const Dataflow& dataflow) {
  std::unordered_map<const store::Tensor*, Pair*> outputs;
  std::vector<std::pair<Pair*, Pair*>> conversions;  // the source, then the result
  std::map<std::pair<const store::Place*, const store::Tensor*>, Pair*> claims;
  const auto strength = [&](const Pair& pair) {
    const store::Dump& dump = *pair.actual.dump;
    const bool is_constant = dataflow.knows_inputs_of(dump) && !has_inputs(dump) && dataflow.edges_into(dump).empty();
    return std::pair(is_paired_by_name(pair), !is_constant);
  };

  for (PairedOperator& paired : operators) {
    for (Pair& pair : paired.pairs) {
      if (pair.actual.tensor == nullptr || pair.actual.tensor->role != store::Role::output) continue;
      outputs[pair.actual.tensor] = &pair;
      if (const store::Tensor* source = converted_by(paired, pair, dataflow)) {
        conversions.emplace_back(outputs.at(source), &pair);
      } else if (pair.golden.tensor != nullptr) {
        Pair*& holder = claims.try_emplace({pair.actual.dump->place, pair.golden.tensor}, &pair).first->second;
        if (holder->actual.dump->op_name == pair.actual.dump->op_name) continue;
        Pair* const loser = strength(pair) >= strength(*holder) ? std::exchange(holder, &pair) : &pair;
        *loser = {loser->actual, {}, {}, "it only carries the origin of " + holder->actual.dump->op_name};
      }
    }
  }

  for (const auto& [source, result] : conversions) {
    if (source->golden.tensor != nullptr && source->golden.tensor != result->golden.tensor)
      copy_partner(*source, *result);
  }
  for (std::size_t i = conversions.size(); i-- > 0;) {
    const auto [source, result] = conversions[i];
    if (source->golden.dump != nullptr || result->golden.tensor == nullptr) continue;
    // If another operator computes that value, this conversion only serves it.
    const auto claim = claims.find({result->actual.dump->place, result->golden.tensor});
    if (claim == claims.end()) {
      copy_partner(*result, *source);
    } else {
      *result = {result->actual, {}, {}, "it only carries the origin of " + claim->second->actual.dump->op_name};
    }
  }
}

}  // namespace datadump::analysis
