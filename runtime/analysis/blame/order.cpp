#include "runtime/analysis/blame/order.hpp"

#include <algorithm>
#include <set>

#include "runtime/analysis/dataflow/collectives.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

int lightness(const Candidate& each) {
  return each.cause == Cause::precision || each.cause == Cause::accumulated ? 2 : each.heals ? 1 : 0;
}

// Clocks of different machines cannot be compared. Within a step, what went wrong by itself comes before what was
// handed bad values, perhaps by another device.
auto moment_of(const Candidate& each) {
  const bool was_handed = each.cause == Cause::inherited || each.cause == Cause::input || is_collective(each.op_type);
  return std::tuple(each.step, was_handed, !was_handed && each.cause == Cause::unknown, each.position);
}

template <class Counts>
std::vector<std::size_t> earliest_of(std::span<const Candidate> all, Counts counts) {
  std::vector<std::size_t> firsts;
  std::set<std::pair<std::string_view, std::optional<std::uint64_t>>> devices;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (counts(all[i]) && devices.emplace(all[i].prefix, all[i].device).second) firsts.push_back(i);
  }
  if (firsts.size() < 2) return firsts;
  const auto moment = [&](std::size_t i) { return moment_of(all[i]); };
  std::erase_if(firsts, [&, earliest = moment(std::ranges::min(firsts, {}, moment))](std::size_t i) {
    return moment(i) != earliest;
  });
  std::ranges::sort(firsts, [&](std::size_t a, std::size_t b) {
    return all[a].prefix != all[b].prefix ? naturally_less(all[a].prefix, all[b].prefix)
                                          : all[a].device < all[b].device;
  });
  return firsts;
}

}  // namespace

Candidate Candidate::of(const store::Dump& dump, Cause cause, double score) {
  // Folders of saved arrays are as likely to be layers as ranks.
  const std::string_view prefix = dump.is_array() ? std::string_view() : dump.place->prefix;
  return {prefix, dump.place->device, dump.place->step.value_or(0), dump.position, dump.op_type, cause, score};
}

std::vector<std::size_t> first_of(std::span<const Candidate> candidates) {
  if (candidates.empty()) return {};
  const Candidate& gravest = *std::ranges::max_element(
      candidates, {}, [](const Candidate& each) { return std::pair(-lightness(each), each.score); });
  const auto is_clear = [&](const Candidate& each) {
    return lightness(each) == lightness(gravest) && is_clear_score(each.score, gravest.score);
  };
  std::vector<std::size_t> firsts = earliest_of(candidates, is_clear);
  if (const Candidate& first = candidates[firsts.at(0)]; first.cause != Cause::input || !first.is_input) return firsts;
  // Different inputs explain only what they reach. A fault apart from them is worth more.
  std::vector<std::size_t> apart = earliest_of(candidates, [&](const Candidate& each) {
    return is_clear(each) && each.cause == Cause::made && !each.has_tainted_input && !is_collective(each.op_type);
  });
  return apart.empty() ? firsts : apart;
}

}  // namespace datadump::analysis
