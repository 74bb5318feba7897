#include "runtime/analysis/pairing/counted_calls.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_set>

#include "runtime/analysis/dataflow/declared_edges.hpp"
#include "runtime/support/hash.hpp"

namespace datadump::analysis {
namespace {

using Sides = BySide<std::vector<const store::Dump*>>;

template <class KeyOf>
auto group_by(const Sides& calls, KeyOf key_of) {
  std::map<decltype(key_of(kActual, *calls[0][0])), Sides> groups;
  for (const Side side : {kActual, kGolden}) {
    for (const store::Dump* dump : calls[side]) groups[key_of(side, *dump)][side].push_back(dump);
  }
  return groups;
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

void pair_by_code(const Sides& calls, CallPartners& partners) {
  const auto key_of = [](Side, const store::Dump& dump) { return std::pair(dump.op_type, code_and_shapes(dump)); };
  for (const auto& [key, alike] : group_by(calls, key_of)) pair_in_order(alike, partners);
}

// What a wrapper does is outside the bare model. And a capture that has no functions names a shared module by its first
// path, and an optimiser's operators by no parameter.
void pair_renamed(const Sides& calls, const Wrappers& wrappers, CallPartners& partners) {
  const bool name_alike = calls[kActual][0]->call->function.empty() == calls[kGolden][0]->call->function.empty();
  std::unordered_set<const store::Dump*> paired;
  for (const store::Dump* dump : calls[kActual]) {
    if (partners[dump] != nullptr) paired.insert({dump, partners[dump]});
  }
  Sides left;
  for (const Side side : {kActual, kGolden}) {
    std::ranges::copy_if(calls[side], std::back_inserter(left[side]), [&](const store::Dump* dump) {
      return !paired.contains(dump) && !dump->is_call_of(CallKind::accumulation) &&
             (!name_alike || wrappers.is_outside(side, dump->op_name) || dump->scope() == dump_data::kOutsideScope);
    });
  }
  pair_by_code(left, partners);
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
                         const Wrappers& wrappers, CallPartners& partners) {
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
  const auto name_without_count = [&](Side side, const store::Dump& dump) {
    const std::string_view name = wrappers.bare(side, dump.op_name);
    return std::pair(name.substr(0, name.rfind('.')), wrappers.is_outside(side, dump.op_name));
  };
  for (const auto& [name, namesakes] : group_by(all, name_without_count)) {
    const store::Dump& any = *namesakes[namesakes[0].empty() ? 1 : 0][0];
    if (any.is_call_of(CallKind::accumulation) || pair_in_order(namesakes, partners)) continue;
    pair_by_code(namesakes, partners);
  }
  pair_renamed(all, wrappers, partners);
  pair_sums(all, partners);
}

}  // namespace datadump::analysis
