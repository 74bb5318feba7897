#include "runtime/analysis/blame/garbage.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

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

Garbage worst_index(const ErrorProfile& profile, std::size_t axis) {
  const std::vector<ErrorSums>& indices = profile.by_index[axis];
  if (indices.size() < kFewestParts) return {};
  const ErrorSums& worst = *std::ranges::max_element(indices, {}, &ErrorSums::squared_errors);
  double rival = 0;
  for (const ErrorSums& each : indices) rival = std::max(rival, &each != &worst ? each.squared_errors : 0);
  const double length = static_cast<double>(profile.count) / static_cast<double>(indices.size());
  return {part_score(worst, length, rival), axis, static_cast<std::uint64_t>(&worst - indices.data())};
}

Garbage tail(const ErrorProfile& profile, std::size_t k) {
  constexpr double kWorstOverMean = 4;  // the worst of many parts is worse than their mean
  const double length = std::ldexp(1.0, static_cast<int>(k));
  const double rest = std::max(0.0, profile.total.squared_errors - profile.tails[k].squared_errors);
  const double mean = rest / (static_cast<double>(profile.count) - length) * length;
  return {.score = part_score(profile.tails[k], length, kWorstOverMean * mean), .index = std::uint64_t{1} << k};
}

Result<ErrorProfile> profile_of(const Row& row) {
  const auto reader = PairReader::open(row.pair);
  return reader ? profile_errors(row, *reader) : reader.error();
}

// Rounding alone ruins a channel whose terms cancel, and sound operators pass that on. A product may move its axis.
bool came_in(const Garbage& part, const ErrorProfile& output, const Row& input) {
  const auto is_far_off = [](const ErrorSums& sums) {
    return sums.squared_errors > kLargestSmallError * kLargestSmallError * sums.golden_squares;
  };
  if (input.judgement.deviation->is_zero()) return false;
  const auto profile = profile_of(input);
  if (!profile) return false;
  if (!part.axis) return profile->count == output.count && is_far_off(profile->tails[std::countr_zero(part.index)]);
  return std::ranges::any_of(profile->by_index, [&](const std::vector<ErrorSums>& channels) {
    return channels.size() == output.by_index[*part.axis].size() && is_far_off(channels[part.index]);
  });
}

}  // namespace

std::optional<Garbage> find_garbage(const ErrorProfile& profile) {
  Garbage worst;
  const auto keep = [&](const Garbage& other) { worst = other.score > worst.score ? other : worst; };
  for (std::size_t k = 0; (kFewestParts << k) <= profile.count; ++k) keep(tail(profile, k));
  for (std::size_t axis = 0; axis < profile.by_index.size(); ++axis) keep(worst_index(profile, axis));
  return worst.score > 1 ? std::optional(worst) : std::nullopt;
}

double garbage_score(const Row& output, const Inflow& inflow, std::span<const Row* const> inputs) {
  const Deviation& own = *output.judgement.deviation;
  if (own.is_gross() || own.peak < std::max(kLeastPeak, kTimesTheRest * inflow.peak)) return 0;
  if (own.absolute_max <= kTimesTheRest * precision_of(output.pair).floor) return 0;
  const auto profile = profile_of(output);
  const auto part = profile ? find_garbage(*profile) : std::nullopt;
  if (!part || std::ranges::any_of(inputs, [&](const Row* input) { return came_in(*part, *profile, *input); }))
    return 0;
  return part->score;
}

}  // namespace datadump::analysis
