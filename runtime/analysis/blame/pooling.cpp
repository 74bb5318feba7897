// pool_scores, which error_flow.hpp declares. Among thousands of sound calls, one will pass any fixed limit. But the
// same operator runs in every layer and step, and those calls show how widely its score scatters.

#include <algorithm>
#include <cctype>
#include <cmath>

#include "runtime/analysis/blame/error_flow.hpp"

namespace datadump::analysis {
namespace {

double quantile(const std::vector<double>& sorted, double share) {
  return sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size() - 1))];
}

// In standard deviations: how far out the highest of so many normal values may lie.
double reach_of(double trials) { return std::sqrt(2 * std::log(trials)); }

// `family` has the scores of all layers, and `own` those of one. Scores are about log-normal. Their spread is taken
// from the middle, which a fault in one layer does not move.
double highest_by_chance(const std::vector<double>& family, const std::vector<double>& own, double trials) {
  constexpr double kThirdQuartile = 0.6745;  // of the normal distribution
  const bool is_repeated = own.size() >= kFewestRepeats;
  const double median = quantile(family, 0.5);
  if ((is_repeated && quantile(own, 0.5) > 1) || (family.size() >= kFewestRepeats && median > 1)) return 1;
  const double of_any = std::exp(kUsualSpread * (reach_of(trials) - reach_of(kUsualTrials)));
  if (family.size() < kFewestPooled && !is_repeated) return of_any;
  // Layers also differ by design, so only a call that is repeated can scatter more than usual.
  const double measured = std::log(quantile(family, 0.75) / median) / kThirdQuartile;
  const double spread = is_repeated ? std::max(measured, kUsualSpread) : std::min(measured, kUsualSpread);
  return std::min(kClearScore, std::max(of_any, median * std::exp(spread * reach_of(trials))));
}

}  // namespace

std::string family_of(const Row& row) {
  // The last number of a name counts calls within a layer.
  const std::string& name = row.op_name();
  const std::size_t end = name.find_last_not_of("0123456789") + 1;
  std::string family = row.op_type() + ' ' + row.slot() + ' ';
  std::copy_if(name.begin(), name.begin() + static_cast<std::ptrdiff_t>(end), std::back_inserter(family),
               [](unsigned char each) { return std::isdigit(each) == 0; });
  return family + name.substr(end);
}

bool pool_scores(ErrorFlow& flow) {
  const auto is_pooled = [&](const Assessment& each) {
    return each.score > 0 && flow.rows[each.row].is(store::Role::output);
  };
  const auto is_over = [&](const Assessment& each) {
    return each.score > 1 && each.score < kClearScore && is_pooled(each);
  };
  if (std::ranges::none_of(flow.assessments, is_over)) return false;
  const auto call_of = [&](const Assessment& each) {
    return flow.rows[each.row].slot() + flow.rows[each.row].op_name();
  };

  std::unordered_map<std::string, std::vector<double>> families, calls;
  for (const Assessment& each : flow.assessments) {
    if (!is_pooled(each) || !flow.rows[each.row].judgement.deviation) continue;
    families[family_of(flow.rows[each.row])].push_back(each.score);
    calls[call_of(each)].push_back(each.score);
  }
  for (auto* pools : {&families, &calls}) {
    for (auto& [key, scores] : *pools) std::ranges::sort(scores);
  }
  for (const Assessment& each : flow.assessments) {
    if (!is_over(each) || !flow.rows[each.row].judgement.deviation) continue;
    const double chance = highest_by_chance(families[family_of(flow.rows[each.row])], calls[call_of(each)],
                                            static_cast<double>(flow.assessments.size()));
    if (chance >= each.score) flow.chances[each.row] = chance;
  }
  return !flow.chances.empty();
}

}  // namespace datadump::analysis
