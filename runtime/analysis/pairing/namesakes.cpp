#include "runtime/analysis/pairing/namesakes.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "runtime/analysis/pairing/counted_calls.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Role;
using store::Run;
using store::Tensor;

constexpr std::size_t kMaxColliding = 256;  // beyond it, looking through them for each would be quadratic

Namesakes::Dumps comparable_dumps(const Run& run) {
  std::set<std::pair<const store::Place*, std::string>> originals;
  if (std::ranges::any_of(run.dumps, &Dump::may_be_derived)) {
    for (const Dump& dump : run.dumps) {
      if (!dump.may_be_derived()) originals.emplace(dump.place, flat_name(dump.op_name));
    }
  }
  Namesakes::Dumps dumps;
  for (const Dump& dump : run.dumps) {
    const bool is_copy = dump.may_be_derived() && originals.contains({dump.place, flat_name(dump.op_name)});
    if (!is_copy && dump.op_type != kOverflowOpType) dumps.push_back(&dump);
  }
  return store::in_run_order(dumps);
}

// The numbers in such a file's name may be an output and a time, or part of a module's path.
bool is_lone_array(const Dump& dump) { return dump.has_plain_name() && dump.tensors.size() == 1; }

template <class T>
T nth(const std::unordered_map<std::string, std::vector<T>>& lists, const std::string& key, std::size_t n) {
  const auto found = lists.find(key);
  return found != lists.end() && n < found->second.size() ? found->second[n] : T();
}

}  // namespace

OutputName origin_of(const Dump& dump, const Tensor& output) {
  if (output.original_name.empty()) return {flat_name(dump.op_name), output.index};
  return {flat_name(output.original_name), output.original_index};
}

// For dumps whose names count calls, so that the same name may be another call on the other side.
template <class IsOfKind, class Align>
void Namesakes::align_counted(IsOfKind is_of_kind, Align align) {
  std::unordered_map<std::string_view, Dumps> theirs;
  for (const Dump* dump : golden_) {
    if (is_of_kind(*dump)) theirs[keys_.of(dump->place)].push_back(dump);
  }
  std::unordered_map<const store::Place*, Dumps> ours;
  for (const Dump* dump : actual_) {
    if (is_of_kind(*dump) && !theirs.empty()) ours[dump->place].push_back(dump);
  }
  for (const auto& [place, calls] : ours) {
    for (const Dump* call : calls) call_partners_[call] = nullptr;
    align(calls, theirs[keys_.of(place)], call_partners_);
  }
}

Namesakes::Namesakes(const Run& actual, const Run& golden, const Graph* graph)
    : keys_(actual, golden),
      graph_(graph),
      actual_(comparable_dumps(actual)),
      golden_(comparable_dumps(golden)),
      wrappers_({actual_, golden_}),
      two_files_(actual.is_file && golden.is_file && actual_.size() == 1 && golden_.size() == 1) {
  for (const Dump* dump : actual_) ++runs_of_name_[key(*dump, dump->op_name)].total;
  for (const Dump* dump : golden_) {
    const std::string name = key(*dump, dump->op_name);
    by_name_[name].push_back(dump);
    if (is_lone_array(*dump)) by_file_name_[keys_.of(dump->place) + dump->name].push_back(dump);
    if (const std::string other = key(*dump, dump->op_name_in_file()); other != name) names_in_heads_[other] = name;
    for (const Tensor& tensor : dump->tensors) {
      if (!tensor.original_name.empty()) by_origin_[key(*dump, origin_of(*dump, tensor))].push_back({dump, &tensor});
    }
  }
  align_counted(std::mem_fn(&Dump::has_counted_name), align_calls);
  align_counted([](const Dump& dump) { return dump.call != nullptr; },
                [&](const Dumps& ours, const Dumps& theirs, CallPartners& partners) {
                  align_counted_calls(ours, theirs, wrappers_, partners);
                });
}

std::string Namesakes::key(const Dump& near, std::string_view op_name) const {
  return keys_.of(near.place) + flat_name(op_name);
}
std::string Namesakes::key(const Dump& near, const OutputName& output) const {
  return fmt::format("{}.{}", key(near, output.op_name), output.index);
}

Namesake Namesakes::find(const Dump& dump) {
  if (const auto call = call_partners_.find(&dump); call != call_partners_.end() && !(two_files_ && dump.call))
    return {&dump, call->second, nullptr, 0, /*is_aligned=*/true, two_files_, /*is_same=*/call->second != nullptr};
  Namesake match = by_name(dump);
  if (const Dump* twin = twin_of(dump)) match.golden = twin, match.is_twin = true;
  match.is_same = match.golden != nullptr && (match.is_twin || dump.has_counted_name() || is_same_operator(match));
  return match;
}

Namesake Namesakes::by_name(const Dump& dump) {
  const std::string name = key(dump, dump.op_name);
  Runs& runs = runs_of_name_[name];
  const std::size_t overall = runs.seen++;
  const std::size_t in_place = runs.total == 1 ? 0 : runs.seen_by_place[dump.place]++;
  auto found = by_name_.find(name);
  if (found == by_name_.end()) {  // only one side may have heads that name their operators
    const std::string in_file = key(dump, dump.op_name_in_file());
    found = by_name_.find(names_in_heads_.contains(name) ? names_in_heads_[name] : in_file);
  }
  const std::span<const Dump* const> namesakes =
      found != by_name_.end() ? found->second : std::span<const Dump* const>();

  // Several directories have one key when the golden side lacks steps, say. It may then hold one run for
  // each of them, or one for all.
  const std::size_t occurrence = namesakes.size() >= runs.total ? overall : in_place;
  Namesake match{&dump, occurrence < namesakes.size() ? namesakes[occurrence] : nullptr,
                 graph_ != nullptr ? graph_->find(dump.op_name) : nullptr, occurrence};
  // Names that differ in the heads, such as a/b and a.b, look alike in the files' names.
  const bool collides =
      namesakes.size() > 1 && namesakes.size() <= kMaxColliding &&
      std::ranges::any_of(namesakes, [&](const Dump* other) { return other->op_name != dump.op_name; });
  std::size_t earlier = collides ? runs.seen_by_exact_name[{dump.place, dump.op_name}]++ : 0;
  for (std::size_t i = 0; collides && i < namesakes.size(); ++i) {
    if (namesakes[i]->op_name == dump.op_name && earlier-- == 0) match.golden = namesakes[i];
  }
  return match;
}

const Dump* Namesakes::twin_of(const Dump& dump) const {
  if (two_files_) return golden_[0];
  const auto twins = is_lone_array(dump) ? by_file_name_.find(keys_.of(dump.place) + dump.name) : by_file_name_.end();
  return twins != by_file_name_.end() && twins->second.size() == 1 ? twins->second[0] : nullptr;
}

Operand Namesakes::golden_output(const Dump& near, const OutputName& origin, std::size_t occurrence) const {
  if (const Operand fused = nth(by_origin_, key(near, origin), occurrence); fused.dump != nullptr) return fused;
  const Dump* dump = nth(by_name_, key(near, origin.op_name), occurrence);
  const Tensor* output = dump != nullptr ? dump->find(Role::output, origin.index) : nullptr;
  // Of an operator that kept its name in a fusion, this is the output of the whole.
  const bool stands_for_another = output != nullptr && origin_of(*dump, *output).op_name != flat_name(origin.op_name);
  return output != nullptr && !stands_for_another ? Operand{dump, output} : Operand();
}

bool Namesakes::is_same_operator(const Namesake& match) const {
  const bool golden_is_unfused = match.golden->is_array() && match.golden->op_type.empty();
  if (match.node != nullptr && golden_is_unfused) return false;  // the graph knows better
  return std::ranges::all_of(match.dump->tensors, [&](const Tensor& ours) {
    const Tensor* theirs = ours.role == Role::output ? match.golden->find(ours.role, ours.index) : nullptr;
    if (theirs == nullptr) return true;
    const OutputName origin = origin_of(*match.dump, ours);
    const OutputName their_origin = origin_of(*match.golden, *theirs);
    if (origin.op_name == their_origin.op_name) return true;
    if (!ours.original_name.empty())
      return !golden_is_unfused && golden_output(*match.dump, origin, match.occurrence).dump == nullptr;
    return !runs_of_name_.contains(key(*match.dump, their_origin.op_name));
  });
}

}  // namespace datadump::analysis
