#include "runtime/analysis/pairing/call_alignment.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_set>

#include "runtime/analysis/pairing/value_alignment.hpp"
#include "runtime/store/call_key.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using store::CallKey;

constexpr std::ptrdiff_t kMaxEdits = 2000;  // memory grows with their square; beyond it, calls pair by their values

using Calls = ForwardCalls;

Calls forward_calls(std::span<const store::Dump* const> dumps) {
  Calls calls;
  for (const store::Dump* dump : dumps) {
    const CallKey key = CallKey::parse(dump->op_name);
    if (key.pass != CallKey::Pass::forward) continue;
    std::size_t signature = std::hash<std::string_view>()(key.callee);
    for (const store::Tensor& tensor : dump->tensors) {
      for (const std::int64_t dimension : tensor.geometry.shape) signature = signature * 1'000'003 + dimension;
      signature = signature * 31 + 1;
    }
    calls.push_back({dump, key.callee, signature});
  }
  return calls;
}

// The order of an ACL graph's calls is only inferred, and may come out differently for two runs.
void sort_if_unordered(Calls& ours, Calls& theirs) {
  const auto is_unordered = [](const ForwardCall& call) {
    return call.dump->problem.empty() && !CallKey::parse(call.dump->op_name).has_pass;
  };
  if (std::ranges::none_of(ours, is_unordered) && std::ranges::none_of(theirs, is_unordered)) return;
  for (Calls* calls : {&ours, &theirs}) {
    std::ranges::stable_sort(*calls, {}, [](const ForwardCall& call) {
      return std::pair(call.callee, parse_number<std::uint64_t>(CallKey::parse(call.dump->op_name).count));
    });
  }
}

// The calls whose signature is among `others`, and their numbers. The rest can match nothing, and would use up edits.
std::pair<Calls, std::vector<std::size_t>> calls_in_common(const Calls& calls, const Calls& others) {
  std::unordered_set<std::size_t> signatures;
  for (const ForwardCall& other : others) signatures.insert(other.signature);
  std::pair<Calls, std::vector<std::size_t>> kept;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (!signatures.contains(calls[i].signature)) continue;
    kept.first.push_back(calls[i]);
    kept.second.push_back(i);
  }
  return kept;
}

// Myers' difference algorithm; false if it takes more than kMaxEdits.
// reaches[d][k + d] is how far into `ours` one gets on diagonal k with d edits.
bool match_signatures(const Calls& ours, const Calls& theirs, Matches& matches) {
  const std::ptrdiff_t n = std::ssize(ours);
  const std::ptrdiff_t m = std::ssize(theirs);
  std::vector<std::vector<std::ptrdiff_t>> reaches;
  const auto skips_theirs = [&](std::ptrdiff_t d, std::ptrdiff_t k) {
    return k == -d || (k != d && reaches[d - 1][k + d - 2] < reaches[d - 1][k + d]);
  };
  const auto start_of = [&](std::ptrdiff_t d, std::ptrdiff_t k) -> std::ptrdiff_t {
    return d == 0 ? 0 : skips_theirs(d, k) ? reaches[d - 1][k + d] : reaches[d - 1][k + d - 2] + 1;
  };
  for (std::ptrdiff_t d = 0; d <= kMaxEdits; ++d) {
    reaches.emplace_back(2 * d + 1);
    for (std::ptrdiff_t k = -d; k <= d; k += 2) {
      std::ptrdiff_t x = start_of(d, k);
      while (x < n && x - k < m && ours[x].signature == theirs[x - k].signature) ++x;
      reaches[d][k + d] = x;
      if (x < n || x - k < m) continue;
      for (; d >= 0; k += d > 0 && skips_theirs(d, k) ? 1 : -1, --d) {
        for (std::ptrdiff_t i = start_of(d, k); i < reaches[d][k + d]; ++i) matches[i] = i - k;
      }
      return true;
    }
  }
  return false;
}

// By their norms, which msprobe records with tensors too.
double distance_between(const store::Dump& a, const store::Dump& b) {
  double sum = 0;
  for (std::size_t i = 0; i < std::min(a.tensors.size(), b.tensors.size()); ++i) {
    const double ours = a.tensors[i].l2_norm.value_or(0);
    const double theirs = b.tensors[i].l2_norm.value_or(0);
    if (ours != theirs) sum += std::abs(ours - theirs) / (ours + theirs);
  }
  return sum;
}

// A diff puts an extra call, or an extra layer, after all that look like it. It is moved back for as long as the values
// then fit better.
void move_gaps_back(const Calls& ours, const Calls& theirs, Matches& matches) {
  for (std::size_t end = 0; end < ours.size();) {
    std::size_t first = end;
    while (end < ours.size() && matches[end] == kAlone) ++end;
    const std::size_t size = std::exchange(end, end + 1) - first;
    std::size_t best = first;
    double gain = 0;
    double best_gain = 0;
    for (std::size_t i = first;
         size > 0 && i-- > 0 && matches[i] != kAlone && ours[i].signature == ours[i + size].signature;) {
      const store::Dump& partner = *theirs[matches[i]].dump;
      gain += distance_between(*ours[i].dump, partner) - distance_between(*ours[i + size].dump, partner);
      if (gain > best_gain) std::tie(best_gain, best) = std::pair(gain, i);
    }
    while (first > best) --first, matches[first + size] = std::exchange(matches[first], kAlone);
  }
}

Matches inverse_of(const Matches& matches, std::size_t size) {
  Matches inverse(size, kAlone);
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] != kAlone) inverse[matches[i]] = i;
  }
  return inverse;
}

// The first of ours whose partner had other inputs, and how many had the same.
std::pair<std::size_t, std::size_t> agreement_of(const Calls& ours, const Calls& theirs, const Matches& matches) {
  std::size_t first_difference = ours.size();
  std::size_t same = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const double distance = matches[i] != kAlone ? input_distance(*ours[i].dump, *theirs[matches[i]].dump) : INFINITY;
    if (distance <= kSameValues) ++same;
    if (distance > kSameValues && std::isfinite(distance)) first_difference = std::min(first_difference, i);
  }
  return {first_difference, same};
}

// A diff cannot place extra calls that are scattered among calls of their own signature. Their values can, and are
// believed if they explain the diff's first difference.
Matches match_common_calls(const Calls& ours, const Calls& theirs) {
  Matches matches(ours.size(), kAlone);
  if (!match_signatures(ours, theirs, matches)) return match_by_values(ours, theirs);
  if (ours.size() == theirs.size() && std::ranges::count(matches, kAlone) == 0) return matches;
  move_gaps_back(ours, theirs, matches);
  Matches reverse = inverse_of(matches, theirs.size());
  move_gaps_back(theirs, ours, reverse);
  matches = inverse_of(reverse, ours.size());

  const auto [difference, same] = agreement_of(ours, theirs, matches);
  if (difference == ours.size()) return matches;
  Matches by_values = match_by_values(ours, theirs);
  const auto [other_difference, other_same] = agreement_of(ours, theirs, by_values);
  return other_difference > difference && other_same > same ? by_values : matches;
}

// What lies between two matches pairs by name alone, so that another shape is a mismatch and not two extra calls. If a
// name is there more often on one side, only close inputs make a pair. If the runs agree again after the gap, calls
// with no input in common are extra ones.
void match_names_between(const Calls& ours, const Calls& theirs, Matches& matches) {
  struct Namesakes {
    std::deque<std::size_t> theirs;
    std::ptrdiff_t surplus = 0;
  };
  for (std::size_t first = 0, their_first = 0; first < ours.size();) {
    std::size_t end = first;
    while (end < ours.size() && matches[end] == kAlone) ++end;
    const std::size_t their_end = end < ours.size() ? matches[end] : theirs.size();
    std::unordered_map<std::string_view, Namesakes> waiting;
    for (std::size_t j = their_first; first < end && j < their_end; ++j) {
      waiting[theirs[j].callee].theirs.push_back(j);
      ++waiting[theirs[j].callee].surplus;
    }
    for (std::size_t i = first; i < end; ++i) --waiting[ours[i].callee].surplus;
    const bool agree_again = first > 0 && first < end && end < ours.size() &&
                             input_distance(*ours[end].dump, *theirs[their_end].dump) <= kCloseValues;
    for (std::size_t i = first; i < end; ++i) {
      auto& [numbers, surplus] = waiting[ours[i].callee];
      if (numbers.empty()) continue;
      const store::Dump& namesake = *theirs[numbers.front()].dump;
      if (surplus != 0 && input_distance(*ours[i].dump, namesake) > kCloseValues) continue;
      if (agree_again && has_only_other_inputs(*ours[i].dump, namesake)) continue;
      matches[i] = numbers.front();
      numbers.pop_front();
    }
    first = end + 1;
    their_first = their_end + 1;
  }
}

Matches match_calls(const Calls& ours, const Calls& theirs) {
  const auto [our_common, our_numbers] = calls_in_common(ours, theirs);
  const auto [their_common, their_numbers] = calls_in_common(theirs, ours);
  const Matches common = match_common_calls(our_common, their_common);
  Matches matches(ours.size(), kAlone);
  for (std::size_t i = 0; i < common.size(); ++i) {
    if (common[i] != kAlone) matches[our_numbers[i]] = their_numbers[common[i]];
  }
  match_names_between(ours, theirs, matches);
  return matches;
}

}  // namespace

void align_calls(std::span<const store::Dump* const> actual, std::span<const store::Dump* const> golden,
                 CallPartners& partners) {
  Calls ours = forward_calls(actual);
  Calls theirs = forward_calls(golden);
  sort_if_unordered(ours, theirs);
  const Matches matches = match_calls(ours, theirs);

  std::unordered_map<std::string_view, const store::Dump*> golden_by_key;
  for (const store::Dump* dump : golden) golden_by_key.emplace(dump->op_name, dump);
  std::unordered_map<std::string_view, const store::Dump*> forward_partners;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const store::Dump* partner = matches[i] != kAlone ? theirs[matches[i]].dump : nullptr;
    forward_partners[ours[i].dump->op_name] = partner;
    if (partner != nullptr) partners[ours[i].dump] = partner;
  }
  for (const store::Dump* dump : actual) {
    const CallKey key = CallKey::parse(dump->op_name);
    if (key.pass == CallKey::Pass::forward) continue;
    const auto forward = key.pass == CallKey::Pass::backward ? forward_partners.find(key.in(CallKey::Pass::forward))
                                                             : forward_partners.end();
    if (forward != forward_partners.end() && forward->second == nullptr) continue;
    const std::string wanted =
        forward != forward_partners.end() ? CallKey::parse(forward->second->op_name).in(key.pass) : dump->op_name;
    if (const auto found = golden_by_key.find(wanted); found != golden_by_key.end()) partners[dump] = found->second;
  }
}

}  // namespace datadump::analysis
