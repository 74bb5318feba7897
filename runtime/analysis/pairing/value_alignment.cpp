#include "runtime/analysis/pairing/value_alignment.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <unordered_map>

namespace datadump::analysis {
namespace {

constexpr std::ptrdiff_t kNeighbours = 6;  // the candidates for a call, on each side of its own value
constexpr double kExactDistance = 1e-7;
constexpr std::size_t kFirmStretch = 6;  // so many links in a row are no chance either

// A pair that may be made.
struct Link {
  std::size_t ours;
  std::size_t theirs;
  double weight;
  bool is_firm = false;  // it is no chance: all values are the same, or the call has no other candidate
  bool has_other_outputs = false;
};

// Negative if the two have no finite statistic in common.
double tensor_distance(const store::Tensor& a, const store::Tensor& b) {
  double distance = -1;
  const auto add = [&](double ours, double theirs, double size) {
    if (std::isfinite(ours - theirs))
      distance = std::max(distance, ours == theirs ? 0 : std::abs(ours - theirs) / size);
  };
  if (a.l2_norm && b.l2_norm) add(*a.l2_norm, *b.l2_norm, std::max(*a.l2_norm, *b.l2_norm));
  if (!a.statistics || !b.statistics || !a.statistics->max || !b.statistics->max) return distance;
  const std::array extremes{real_of(a.statistics->max), real_of(b.statistics->max), real_of(a.statistics->min),
                            real_of(b.statistics->min)};
  double size = 0;
  for (const double each : extremes) size = std::max(size, std::isfinite(each) ? std::abs(each) : 0);
  add(extremes[0], extremes[1], size);
  add(extremes[2], extremes[3], size);
  return distance;
}

double side_distance(const store::Dump& a, const store::Dump& b, store::Role role) {
  double distance = -1;
  for (std::size_t i = 0; i < std::min(a.tensors.size(), b.tensors.size()); ++i) {
    if (a.tensors[i].role == role && b.tensors[i].role == role)
      distance = std::max(distance, tensor_distance(a.tensors[i], b.tensors[i]));
  }
  return distance < 0 ? INFINITY : distance;
}

double weight_of_distance(double distance) { return std::max(0.0, -std::log(distance + kExactDistance)); }

// One number that close inputs have nearly in common.
double value_key(const store::Dump& dump) {
  double key = 0;
  for (const store::Tensor& tensor : dump.tensors) {
    const double size = tensor.l2_norm.value_or(tensor.statistics ? real_of(tensor.statistics->max) : 0);
    if (tensor.role == store::Role::input && std::isnormal(size)) key += std::log(std::abs(size));
  }
  return key;
}

// A signature, a key and a call's number, in that order.
using ValueOrder = std::vector<std::tuple<std::size_t, double, std::size_t>>;

ValueOrder in_order_of_values(const ForwardCalls& calls) {
  ValueOrder order;
  order.reserve(calls.size());
  for (const ForwardCall& call : calls) order.emplace_back(call.signature, value_key(*call.dump), order.size());
  std::ranges::sort(order);
  return order;
}

// Among many calls of one value, the candidates are those of about the same rank.
std::vector<Link> links_by_value(const ForwardCalls& ours, const ForwardCalls& theirs) {
  const ValueOrder own = in_order_of_values(ours);
  const ValueOrder other = in_order_of_values(theirs);
  const auto equals_in = [](const ValueOrder& order, std::size_t signature, double key) {
    return std::pair(std::ranges::lower_bound(order, std::tuple(signature, key, std::size_t{0})) - order.begin(),
                     std::ranges::lower_bound(order, std::tuple(signature, key, kAlone)) - order.begin());
  };
  std::vector<Link> links;
  for (std::ptrdiff_t at = 0; at < std::ssize(own); ++at) {
    const auto [signature, key, i] = own[at];
    const auto [own_first, own_end] = equals_in(own, signature, key);
    const auto [first, end] = equals_in(other, signature, key);
    const std::ptrdiff_t middle = first + (at - own_first) * (end - first) / (own_end - own_first);
    const std::size_t earlier = links.size();
    for (std::ptrdiff_t near = std::max<std::ptrdiff_t>(middle - kNeighbours, 0);
         near < std::min(middle + kNeighbours, std::ssize(other)); ++near) {
      const std::size_t j = std::get<2>(other[near]);
      if (theirs[j].signature != signature) continue;
      const double inputs = input_distance(*ours[i].dump, *theirs[j].dump);
      if (inputs > kCloseValues) continue;
      const double outputs = side_distance(*ours[i].dump, *theirs[j].dump, store::Role::output);
      // Cubed, so that a link of equal inputs outweighs many that are only close.
      links.push_back({i, j, std::pow(weight_of_distance(inputs), 3) + weight_of_distance(outputs),
                       std::max(inputs, outputs) <= kSameValues, std::isfinite(outputs) && outputs > kCloseValues});
    }
    if (links.size() == earlier + 1) links.back().is_firm = true;
  }
  return links;
}

// The heaviest chain of links that rises on both sides. A Fenwick tree has the best end so far below each of theirs.
std::vector<Link> heaviest_chain(std::vector<Link> links, std::size_t their_count) {
  std::ranges::sort(
      links, [](const Link& a, const Link& b) { return std::pair(a.ours, b.theirs) < std::pair(b.ours, a.theirs); });
  struct End {
    double weight = 0;
    std::size_t link = kAlone;
  };
  std::vector<End> tree(their_count + 1);
  const auto best_below = [&](std::size_t end) {
    End best;
    for (; end > 0; end &= end - 1) best = tree[end].weight > best.weight ? tree[end] : best;
    return best;
  };
  std::vector<std::size_t> previous(links.size());
  for (std::size_t i = 0; i < links.size(); ++i) {
    const End before = best_below(links[i].theirs);
    previous[i] = before.link;
    const End own{before.weight + links[i].weight, i};
    for (std::size_t at = links[i].theirs + 1; at < tree.size(); at += at & (~at + 1))
      tree[at] = own.weight > tree[at].weight ? own : tree[at];
  }
  std::vector<Link> chain;
  for (std::size_t i = best_below(their_count).link; i != kAlone; i = previous[i]) chain.push_back(links[i]);
  std::ranges::reverse(chain);
  return chain;
}

// Among many values some are close by chance, above all after a fault has changed them. Such links are scattered,
// while true ones follow each other on at least one side. A stretch ends with a call whose outputs differ.
std::vector<Link> without_chance_links(const std::vector<Link>& chain) {
  const auto continues = [](const Link& last, const Link& next) {
    return !last.has_other_outputs && (next.ours == last.ours + 1 || next.theirs == last.theirs + 1);
  };
  std::vector<Link> kept;
  for (std::size_t first = 0, end = 1; first < chain.size(); first = end++) {
    while (end < chain.size() && continues(chain[end - 1], chain[end])) ++end;
    const auto stretch = std::span(chain).subspan(first, end - first);
    const bool is_at_start = stretch[0].ours == 0 || stretch[0].theirs == 0;
    if (is_at_start || stretch.size() >= kFirmStretch || std::ranges::any_of(stretch, &Link::is_firm))
      kept.insert(kept.end(), stretch.begin(), stretch.end());
  }
  return kept;
}

Matches matches_of(const std::vector<Link>& chain, std::size_t our_count) {
  Matches matches(our_count, kAlone);
  for (const Link& link : chain) matches[link.ours] = link.theirs;
  return matches;
}

// The links of `chain`, and those between them that the counts leave no doubt about.
std::vector<Link> links_by_count(const ForwardCalls& ours, const ForwardCalls& theirs, const Matches& chain) {
  std::vector<Link> links;
  for (std::size_t i = 0, j = 0; i < ours.size(); ++i, ++j) {
    std::unordered_map<std::size_t, std::array<std::vector<std::size_t>, 2>> by_signature;
    for (; i < ours.size() && chain[i] == kAlone; ++i) by_signature[ours[i].signature][0].push_back(i);
    for (; j < (i < ours.size() ? chain[i] : theirs.size()); ++j) by_signature[theirs[j].signature][1].push_back(j);
    for (const auto& [signature, sides] : by_signature) {
      for (std::size_t n = 0; n < sides[0].size() && sides[0].size() == sides[1].size(); ++n)
        links.push_back({sides[0][n], sides[1][n], 1});
    }
    if (i < ours.size()) links.push_back({i, j, 1});
  }
  return links;
}

}  // namespace

double input_distance(const store::Dump& a, const store::Dump& b) { return side_distance(a, b, store::Role::input); }

bool has_only_other_inputs(const store::Dump& a, const store::Dump& b) {
  for (std::size_t i = 0; i < std::min(a.tensors.size(), b.tensors.size()); ++i) {
    if (a.tensors[i].role == store::Role::input && tensor_distance(a.tensors[i], b.tensors[i]) <= kCloseValues)
      return false;
  }
  return std::isfinite(input_distance(a, b));
}

Matches match_by_values(const ForwardCalls& ours, const ForwardCalls& theirs) {
  const std::vector<Link> chain = without_chance_links(heaviest_chain(links_by_value(ours, theirs), theirs.size()));
  const std::vector<Link> filled = links_by_count(ours, theirs, matches_of(chain, ours.size()));
  return matches_of(heaviest_chain(filled, theirs.size()), ours.size());
}

}  // namespace datadump::analysis
