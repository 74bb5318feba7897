#include "runtime/analysis/pairing/pairing.hpp"

#include <algorithm>
#include <unordered_set>

#include "runtime/analysis/measure/types.hpp"
#include "runtime/analysis/pairing/origins.hpp"
#include "runtime/analysis/pairing/pairs.hpp"
#include "runtime/analysis/pairing/partner_types.hpp"
#include "runtime/analysis/pairing/split_runs.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Role;
using store::Run;
using store::Tensor;

bool dumps_inputs(const Namesakes::Dumps& dumps) {
  return std::ranges::any_of(dumps, [](const Dump* dump) { return shows_inputs_are_dumped(*dump); });
}

void by_slot(Pairs& pairs) {
  pairs.for_each_alone([&](const Namesake& match, Pair& pair) {
    const Tensor& tensor = *pair.actual.tensor;
    // The terms of a sum may come in any order. They get the partners of their producers.
    const bool is_term = tensor.role == Role::input && match.dump->is_call_of(CallKind::accumulation) &&
                         !pairs.namesakes.are_two_files();
    if (!match.is_same || is_term) return;
    const Dump& other = *match.golden;
    const bool only_two = match.is_twin && match.dump->tensors.size() == 1 && other.tensors.size() == 1;
    const Tensor* partner = only_two ? other.tensors.data() : other.find(tensor.role, tensor.index);
    if (!tensor.path.empty() && other.has_counted_name() && (partner == nullptr || partner->path != tensor.path)) {
      const auto found = std::ranges::find(other.tensors, tensor.path, &Tensor::path);
      partner = found != other.tensors.end() ? &*found : nullptr;
    }
    if (partner != nullptr || !other.problem.empty()) pair.golden = {&other, partner};
  });
}

std::optional<std::uint64_t> logical_count(const Tensor& tensor) {
  if (!tensor.problem.empty() || !tensor.storage.file || store::may_include_padding(tensor)) return std::nullopt;
  return store::logical_layout(tensor).layout.count();
}

// Quantised values have a scale that no dump records.
bool is_quantised_against_float(const Tensor& actual, const Tensor& golden, const GraphOp& node) {
  return rounding_unit(golden.data_type) > 0 &&
         (is_narrow_integer(actual.data_type) || is_made_by_quantiser(actual.data_type, node.type + node.name));
}

void pair_by_graph(const Namesakes& namesakes, const Graph& graph, const Namesake& match, Pair& pair) {
  const Tensor& tensor = *pair.actual.tensor;
  const bool is_input = tensor.role == Role::input;
  const auto origins =
      is_input ? graph.origins_of_input(*match.node, tensor.index) : graph.origins_of_output(*match.node, tensor.index);
  for (const GraphOutput& origin : origins) {
    Operand golden = namesakes.golden_output(*match.dump, *origin.origin, match.occurrence);
    // What comes from outside a loop was made once.
    if (golden.dump == nullptr && is_input && namesakes.golden_output(*match.dump, *origin.origin, 1).dump == nullptr) {
      golden = namesakes.golden_output(*match.dump, *origin.origin, 0);
    }
    if (golden.dump == nullptr) continue;
    const bool fits = logical_count(tensor) == logical_count(*golden.tensor);
    if (pair.golden.dump == nullptr || fits) pair = {pair.actual, golden, origin};
    if (fits) break;
  }
  if (pair.golden.dump == nullptr) {
    pair.why_alone = origins.empty() ? "the graph names no origin for it"
                                     : fmt::format("there is no golden output {} of {}", origins[0].origin->index,
                                                   origins[0].origin->op_name);
  } else if (is_quantised_against_float(tensor, *pair.golden.tensor, *match.node)) {
    pair = {pair.actual, {}, {}, std::string(kQuantisedAgainstFloat)};
  }
}

void by_graph(Pairs& pairs) {
  pairs.for_each_alone([&](const Namesake& match, Pair& pair) {
    if (match.node != nullptr) pair_by_graph(pairs.namesakes, *pairs.graph, match, pair);
  });
}

// A fused operator is named after its parts. If neither is named after the origin that both claim, nothing backs the
// claim.
void by_origin(Pairs& pairs) {
  pairs.for_each_alone([&](const Namesake& match, Pair& pair) {
    if (match.node != nullptr || match.is_aligned || pair.actual.tensor->role != Role::output) return;
    const OutputName origin = origin_of(*match.dump, *pair.actual.tensor);
    const Operand golden = pairs.namesakes.golden_output(*match.dump, origin, match.occurrence);
    const auto is_named_after = [&](const Dump& dump) { return flat_name(dump.op_name).ends_with(origin.op_name); };
    if (golden.dump != nullptr && (is_named_after(*match.dump) || is_named_after(*golden.dump))) pair.golden = golden;
  });
}

void through_conversions(Pairs& pairs) {
  const auto has_origins = [](const Namesake& match) {
    return match.node != nullptr ||
           std::ranges::any_of(match.dump->tensors, [](const Tensor& each) { return !each.original_name.empty(); });
  };
  if (std::ranges::any_of(pairs.matches, has_origins)) settle_origins(pairs.operators, pairs.dataflow);
}

// An input has the partner of the output that it reads, and a cast that only this run has that of its input.
void by_edge(Pairs& pairs) {
  if (!dumps_inputs(pairs.namesakes.actual()) && !dumps_inputs(pairs.namesakes.golden())) return;
  Dataflow::Partners partners;
  for (std::size_t i = 0; i < pairs.operators.size(); ++i) {
    const Dump& dump = *pairs.matches[i].dump;
    const bool is_extra = pairs.matches[i].is_aligned && pairs.matches[i].golden == nullptr;
    for (Pair& pair : pairs.operators[i].pairs) {
      const Tensor* ours = pair.actual.tensor;
      if (ours == nullptr) continue;
      if (ours->role == Role::output) {
        const Pair& first = pairs.operators[i].pairs.front();
        if (is_extra && dump.is_call_of(CallKind::conversion) && &first != &pair && first.golden.dump != nullptr)
          pair = {pair.actual, first.golden, first.origin};
        partners[ours] = pair.golden;
      }
      if (pair.golden.dump != nullptr || pair.is_inside_stretch || (is_extra && !dump.is_incidental())) continue;
      const Edge* edge = pairs.dataflow.edge_into(dump, *ours);
      if (edge == nullptr) continue;
      const bool has_same_shape = edge->source.tensor->geometry.shape == ours->geometry.shape;
      const Operand& partner = partners.at(edge->source.tensor);
      if (partner.dump == nullptr || !(dump.call ? edge->is_same_order : has_same_shape)) continue;
      pair = {pair.actual, partner};
      // This lets it be compared in another shape.
      if (dump.call && partner.tensor != nullptr) pair.origin.emplace().shape = partner.tensor->geometry.shape;
    }
  }
}

// In order of trust. Each looks at the tensors that those before it have left alone.
constexpr std::array kStrategies{pair_by_rows, release_false_pairs, by_slot, by_graph,
                                 by_origin,    through_conversions, by_edge};

void say_why_alone(const Namesake& match, Pair& pair) {
  const Tensor& tensor = *pair.actual.tensor;
  if (!pair.why_alone.empty()) return;
  if (!tensor.original_name.empty() && !match.is_same) {
    pair.why_alone = fmt::format("there is no golden output {} of {}", tensor.original_index, tensor.original_name);
  } else {
    pair.why_alone =
        match.golden != nullptr ? "the golden operator has no " + tensor.slot() : "it is not on the golden side";
  }
}

// A dump of outputs alone gets its edges from the golden run, which may change the order of its operators.
void take_golden_edges(Pairs& pairs) {
  if (dumps_inputs(pairs.namesakes.actual()) || !dumps_inputs(pairs.namesakes.golden())) return;
  Dataflow::Partners partners;
  std::unordered_map<const Dump*, PairedOperator> by_dump;
  for (std::size_t i = 0; i < pairs.operators.size(); ++i) {
    for (const Pair& pair : pairs.operators[i].pairs) {
      if (pair.actual.tensor != nullptr && pair.actual.tensor->role == Role::output)
        partners[pair.actual.tensor] = pair.golden;
    }
    by_dump[pairs.matches[i].dump] = std::move(pairs.operators[i]);
  }
  pairs.dataflow.carry_over(Dataflow(pairs.namesakes.golden()), partners);
  for (std::size_t i = 0; i < pairs.operators.size(); ++i)
    pairs.operators[i] = std::move(by_dump[pairs.dataflow.order()[i]]);
}

void add_leftovers(Pairs& pairs) {
  std::vector<PairedOperator>& operators = pairs.operators;
  // Tensors; and dumps, since a damaged file accounts for a whole operator.
  std::unordered_set<const void*> used(pairs.golden_inside_stretches.begin(), pairs.golden_inside_stretches.end());
  std::unordered_map<std::string, const GraphOp*> fused_into;
  for (const PairedOperator& paired : operators) {
    for (const Pair& pair : paired.pairs)
      used.insert(pair.golden.tensor != nullptr ? static_cast<const void*>(pair.golden.tensor) : pair.golden.dump);
    if (paired.node == nullptr) continue;
    for (const std::string& original : paired.node->original_names)
      fused_into.emplace(flat_name(original), paired.node);
  }
  for (const Dump* dump : pairs.namesakes.golden()) {
    if (used.contains(dump)) continue;
    PairedOperator left;
    if (!dump->problem.empty()) left.pairs.push_back({{}, {dump, nullptr}});
    for (const Tensor& tensor : dump->tensors) {
      if (!tensor.is_operand() || used.contains(&tensor)) continue;
      const auto fused = fused_into.find(flat_name(dump->op_name));
      const bool fused_away = fused != fused_into.end() && fused->second->original_names.size() > 1;
      left.pairs.push_back({{},
                            {dump, &tensor},
                            {},
                            fused_away ? "it was fused into " + fused->second->name : "it is only on the golden side"});
    }
    if (!left.pairs.empty()) operators.push_back(std::move(left));
  }
}

// Both sides must show what their operators read, and one must have an operator that the other has not.
bool may_have_stretches(const Pairs& pairs) {
  const Namesakes& namesakes = pairs.namesakes;
  if (pairs.graph != nullptr || !dumps_inputs(namesakes.actual()) || !dumps_inputs(namesakes.golden())) return false;
  return namesakes.actual().size() != namesakes.golden().size() ||
         std::ranges::any_of(pairs.matches, [](const Namesake& match) { return !match.is_same || match.dump->call; });
}

Pairing pair_as_they_are(const Run& actual, const Run& golden, const Graph* graph, std::vector<std::string> notes) {
  Pairs pairs{{actual, golden, graph}, graph};
  pairs.dataflow = Dataflow(pairs.namesakes.actual(), graph);
  pairs.dataflow.follow_calls();
  for (const Dump* dump : pairs.dataflow.order()) {
    const Namesake& match = pairs.matches.emplace_back(pairs.namesakes.find(*dump));
    PairedOperator& paired = pairs.operators.emplace_back(PairedOperator{match.node, match.occurrence, {}});
    paired.pairs.reserve(dump->tensors.size());
    if (!dump->problem.empty()) paired.pairs.push_back({{dump, nullptr}, {match.golden, nullptr}});
    for (const Tensor& tensor : dump->tensors) {
      if (tensor.is_operand()) paired.pairs.push_back({{dump, &tensor}, {}});
    }
  }
  if (may_have_stretches(pairs)) {
    pairs.golden_dataflow = Dataflow(pairs.namesakes.golden());
    pairs.golden_dataflow.follow_calls();
  }
  for (const auto strategy : kStrategies) strategy(pairs);
  pairs.for_each_alone(say_why_alone);
  take_golden_edges(pairs);
  pair_stretches(pairs);
  add_leftovers(pairs);

  std::ranges::copy(pairs.namesakes.notes(), std::back_inserter(notes));
  std::ranges::move(pairs.notes, std::back_inserter(notes));
  Pairing pairing{std::move(pairs.operators), std::move(notes), std::move(pairs.dataflow), std::move(pairs.keep_alive)};
  actual.add_to(pairing.keep_alive);
  golden.add_to(pairing.keep_alive);
  if (graph != nullptr) graph->add_to(pairing.keep_alive);
  return pairing;
}

Pairing join_and_pair(const Run& actual, const Run& golden, const Graph* graph, std::vector<std::string> notes) {
  const std::optional<Run> ours = join_split_run(actual, golden, notes);
  const std::optional<Run> theirs = join_split_run(golden, ours ? *ours : actual, notes);
  return pair_as_they_are(ours ? *ours : actual, theirs ? *theirs : golden, graph, std::move(notes));
}

}  // namespace

Pairing pair_runs(const Run& actual, const Run& golden, const Graph* graph) {
  if (!has_untyped(actual) && !has_untyped(golden)) return join_and_pair(actual, golden, graph, {});
  // Joining and edges need the types of tensors, and bare files have theirs only from a partner.
  const Pairing by_name = pair_as_they_are(actual, golden, nullptr, {});
  std::vector<std::string> notes;
  const Run ours = with_types_of_partners(actual, by_name.operators, notes);
  const Run theirs = with_types_of_partners(golden, by_name.operators, notes);
  return join_and_pair(ours, theirs, graph, std::move(notes));
}

}  // namespace datadump::analysis
