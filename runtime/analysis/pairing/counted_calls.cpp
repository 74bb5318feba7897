#include "runtime/analysis/pairing/counted_calls.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "runtime/analysis/dataflow/declared_edges.hpp"
#include "runtime/support/hash.hpp"

namespace datadump::analysis {
namespace {

using Sides = std::array<std::vector<const store::Dump*>, 2>;  // the run's, and the golden one's

template <class KeyOf>
auto group_by(const Sides& calls, KeyOf key_of) {
  std::map<decltype(key_of(*calls[0][0])), Sides> groups;
  for (std::size_t side = 0; side < calls.size(); ++side) {
    for (const store::Dump* dump : calls[side]) groups[key_of(*dump)][side].push_back(dump);
  }
  return groups;
}

std::string_view name_without_count(const store::Dump& dump) {
  return std::string_view(dump.op_name).substr(0, dump.op_name.rfind('.'));
}

// The file and the number of the line are left out: another machine has them elsewhere.
std::pair<std::string_view, std::vector<Shape>> code_and_shapes(const store::Dump& dump) {
  const std::string_view source = dump.call->source;
  std::vector<Shape> shapes;
  for (const store::Tensor& output : tensors_of(dump, store::Role::output)) shapes.push_back(output.geometry.shape);
  return {source.substr(std::min(source.find(": "), source.size())), std::move(shapes)};
}

bool pair_in_order(const Sides& calls, CallPartners& partners) {
  if (calls[0].size() != calls[1].size()) return false;
  for (std::size_t i = 0; i < calls[0].size(); ++i) partners[calls[0][i]] = calls[1][i];
  return true;
}

// Autograd adds gradients as they arrive, and a cast that only one run has regroups them. So a sum is known by its
// terms, whatever their order: its key is the sum of theirs. `golden_of` gives the golden operator that a term is from.
template <class GoldenOf>
std::unordered_map<std::size_t, const store::Dump*> sums_by_terms(std::span<const store::Dump* const> calls,
                                                                  GoldenOf golden_of) {
  const auto key_of = [](const void* op, std::uint32_t output) {
    const std::array<std::uint64_t, 2> words{address_of(op), output};
    return hash_128(std::as_bytes(std::span(words))).low;
  };
  std::unordered_map<std::size_t, const store::Dump*> sums;
  std::unordered_map<const store::Dump*, std::size_t> keys;  // of the incidental calls
  DeclaredEdges edges;
  for (const store::Dump* dump : calls) {
    const std::vector<Edge> terms = edges.visit(*dump);
    if (!dump->is_incidental()) continue;
    std::size_t& key = keys[dump];
    for (const Edge& term : terms) {
      const store::Dump* source = term.source.dump;
      key += source->is_incidental() ? keys[source] : key_of(golden_of(source), term.source.tensor->index);
    }
    if (dump->is_call_of(CallKind::accumulation) && terms.size() == 2) {
      // Sums of different slices of the same outputs cannot be told apart.
      if (const auto [known, is_new] = sums.try_emplace(key, dump); !is_new) known->second = nullptr;
    } else if (terms.size() != 1 || dump->is_call_of(CallKind::accumulation)) {
      key = key_of(dump, 0);  // a term was not dumped, so nothing on the other side has this key
    }
  }
  return sums;
}

void pair_sums(const Sides& calls, CallPartners& partners) {
  const auto theirs = sums_by_terms(calls[1], std::identity());
  const auto ours = sums_by_terms(calls[0], [&](const store::Dump* dump) {
    const auto found = partners.find(dump);
    return found != partners.end() && found->second != nullptr ? found->second : dump;
  });
  for (const auto& [key, sum] : ours) {
    if (const auto found = theirs.find(key); sum != nullptr && found != theirs.end()) partners[sum] = found->second;
  }
}

}  // namespace

void align_counted_calls(std::span<const store::Dump* const> actual, std::span<const store::Dump* const> golden,
                         CallPartners& partners) {
  const Sides all{{{actual.begin(), actual.end()}, {golden.begin(), golden.end()}}};
  // A budget or a crash ends a step early. A side that is the start of the other has no extra call to look for.
  const auto ends = std::ranges::mismatch(actual, golden, [](const store::Dump* ours, const store::Dump* theirs) {
    return ours->op_name == theirs->op_name && code_and_shapes(*ours).first == code_and_shapes(*theirs).first &&
           ours->call->producers == theirs->call->producers;
  });
  if (ends.in1 == actual.end() || ends.in2 == golden.end()) {
    for (std::size_t i = 0; i < std::min(actual.size(), golden.size()); ++i) partners[actual[i]] = golden[i];
    return;
  }
  for (const auto& [name, namesakes] : group_by(all, name_without_count)) {
    const store::Dump& any = *namesakes[namesakes[0].empty() ? 1 : 0][0];
    if (any.is_call_of(CallKind::accumulation) || pair_in_order(namesakes, partners)) continue;
    for (const auto& [place, alike] : group_by(namesakes, code_and_shapes)) pair_in_order(alike, partners);
  }
  pair_sums(all, partners);
}

}  // namespace datadump::analysis
