// release_false_pairs, which pairs.hpp declares.

#include <algorithm>

#include "runtime/analysis/pairing/likeness.hpp"
#include "runtime/analysis/pairing/pairs.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Role;
using store::Tensor;

// As with a scan in chunks of another size.
bool is_cut_otherwise(const Dump& ours, const Dump& theirs) {
  return std::ranges::any_of(ours.tensors, [&](const Tensor& tensor) {
    const Tensor* other = theirs.find(tensor.role, tensor.index);
    return other != nullptr && other->geometry.shape != tensor.geometry.shape &&
           element_count(other->geometry.shape) == element_count(tensor.geometry.shape);
  });
}

class FalsePairs {
 public:
  explicit FalsePairs(Pairs& pairs) : pairs_(pairs) {
    for (const Namesake& match : pairs.matches) {
      if (match.golden != nullptr) partners_[match.dump] = match.golden, paired_golden_.insert(match.golden);
    }
    for (const Namesake& match : pairs.matches) {
      if (match.golden != nullptr ? is_cut_otherwise(*match.dump, *match.golden) : !match.dump->is_incidental())
        rebuilt_.insert(module_of(kActual, *match.dump));
    }
    for (const Dump* dump : pairs.golden_dataflow.order()) {
      if (!paired_golden_.contains(dump) && !dump->is_incidental()) rebuilt_.insert(module_of(kGolden, *dump));
    }
  }

  void release() {
    if (rebuilt_.empty()) return;
    for (Namesake& match : pairs_.matches) {
      if (!match.is_aligned || !match.dump->call || match.golden == nullptr || !is_false(*match.dump, *match.golden))
        continue;
      pairs_.released.insert({match.dump, match.golden});
      partners_.erase(match.dump);
      match.golden = nullptr;
      match.is_same = false;
    }
  }

 private:
  [[nodiscard]] std::string module_of(Side side, const Dump& dump) const {
    return pairs_.namesakes.key_of(dump.place) + std::string(pairs_.namesakes.wrappers().bare(side, dump.scope()));
  }

  [[nodiscard]] bool is_false(const Dump& ours, const Dump& theirs) const {
    if (ours.is_call_of(CallKind::accumulation)) {
      return std::ranges::any_of(pairs_.dataflow.edges_into(ours),
                                 [&](const Edge& term) { return pairs_.released.contains(term.source.dump); });
    }
    if (!rebuilt_.contains(module_of(kActual, ours))) return false;
    const auto differs = [&](const Tensor& tensor) {
      const Tensor* other = theirs.find(tensor.role, tensor.index);
      return other == nullptr || !are_alike({&ours, &tensor}, {&theirs, other});
    };
    const auto reads_another = [&](const Tensor& input) {
      return !has_same_source(ours, theirs, input) && differs(input);
    };
    return std::ranges::any_of(tensors_of(ours, Role::input), reads_another) ||
           ((has_other_numbers(*ours.call, *theirs.call) || is_cut_otherwise(ours, theirs)) &&
            std::ranges::any_of(tensors_of(ours, Role::output), differs));
  }

  static bool has_other_numbers(const Call& ours, const Call& theirs) {
    return std::ranges::any_of(ours.arguments, [&](const auto& argument) {
      const std::string* other = find_attribute(theirs.arguments, argument.first);
      return other != nullptr && *other != argument.second && !other->starts_with("\"torch.");
    });
  }

  // Through the casts and copies that only one run has.
  [[nodiscard]] Operand source_of(Side side, const Dump& reader, const Tensor& input) const {
    const Dataflow& dataflow = side == kActual ? pairs_.dataflow : pairs_.golden_dataflow;
    for (const Edge* edge = dataflow.edge_into(reader, input); edge != nullptr;) {
      const Dump& source = *edge->source.dump;
      const bool is_paired = side == kActual ? partners_.contains(&source) : paired_golden_.contains(&source);
      if (is_paired || !source.is_call_of(CallKind::conversion)) return edge->source;
      edge = dataflow.edges_into(source).empty() ? nullptr : dataflow.edges_into(source).data();
    }
    return {};
  }

  [[nodiscard]] bool has_same_source(const Dump& ours, const Dump& theirs, const Tensor& input) const {
    const Tensor* other = theirs.find(Role::input, input.index);
    if (other == nullptr) return false;
    const Operand source = source_of(kActual, ours, input);
    const Operand golden = source_of(kGolden, theirs, *other);
    if (source.dump == nullptr || golden.dump == nullptr) return source.dump == golden.dump;
    const auto partner = partners_.find(source.dump);
    return partner != partners_.end() && partner->second == golden.dump &&
           source.tensor->index == golden.tensor->index && input.geometry.shape == other->geometry.shape;
  }

  Pairs& pairs_;
  std::unordered_map<const Dump*, const Dump*> partners_;
  std::unordered_set<const Dump*> paired_golden_;
  std::unordered_set<std::string> rebuilt_;  // modules, each with its step
};

}  // namespace

void release_false_pairs(Pairs& pairs) {
  if (!pairs.golden_dataflow.order().empty()) FalsePairs(pairs).release();
}

}  // namespace datadump::analysis
