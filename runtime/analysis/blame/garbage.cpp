#include "runtime/analysis/blame/garbage.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/analysis/blame/error_profile.hpp"

namespace datadump::analysis {
namespace {

constexpr double kLeastPeak = 0.2;
constexpr double kUnrelated = 0.7;  // a relative error; zeros give 1, and other values of the same size 1.4
constexpr double kTimesTheRest = 2;
// A sound operator can be very sensitive at a few elements, so the error must be spread over the part.
constexpr double kFewestWrong = 5;
constexpr double kLeastWrongShare = 0.15;
constexpr std::size_t kFewestParts = 4;

// `rival` is the squared error of the worst other part of that length.
double part_score(const ErrorSums& part, double length, double rival) {
  if (!(part.squared_errors > kUnrelated * kUnrelated * part.golden_squares)) return 0;
  const double wrong = part.absolute_errors * part.absolute_errors / part.squared_errors;  // as if all were equal
  if (wrong < std::max(kFewestWrong, kLeastWrongShare * length)) return 0;
  return std::min(std::sqrt(part.squared_errors / rival) / kTimesTheRest, kCertainScore);
}

double index_score(std::vector<ErrorSums> indices, double count) {
  if (indices.size() < kFewestParts) return 0;
  std::ranges::partial_sort(indices, indices.begin() + 2, std::greater(), &ErrorSums::squared_errors);
  return part_score(indices[0], count / static_cast<double>(indices.size()), indices[1].squared_errors);
}

double tail_score(const ErrorProfile& profile) {
  // The worst of many parts is worse than their mean.
  constexpr double kWorstOverMean = 4;
  const auto count = static_cast<double>(profile.count);
  double score = 0;
  for (std::size_t k = 0; k < profile.tails.size() && (kFewestParts << k) <= profile.count; ++k) {
    const double length = std::ldexp(1.0, static_cast<int>(k));
    const double mean = (profile.total.squared_errors - profile.tails[k].squared_errors) / (count - length) * length;
    score = std::max(score, part_score(profile.tails[k], length, kWorstOverMean * std::max(mean, 0.0)));
  }
  return score;
}

}  // namespace

double garbage_score(const Row& output, const Inflow& inflow) {
  const Deviation& own = *output.judgement.deviation;
  if (own.is_gross() || own.peak < std::max(kLeastPeak, kTimesTheRest * inflow.peak)) return 0;
  if (own.absolute_max <= kTimesTheRest * precision_of(output.pair).floor) return 0;
  const auto reader = PairReader::open(output.pair);
  const auto profile = reader ? profile_errors(output, *reader) : reader.error();
  if (!profile) return 0;
  double score = tail_score(*profile);
  for (const auto& indices : profile->by_index)
    score = std::max(score, index_score(indices, static_cast<double>(profile->count)));
  return score > 1 ? score : 0;
}

}  // namespace datadump::analysis
