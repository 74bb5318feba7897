#include "runtime/analysis/measure/error_profile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "runtime/analysis/measure/masks.hpp"
#include "runtime/analysis/measure/pair_reader.hpp"

namespace datadump::analysis {
namespace {

constexpr std::int64_t kLongestProfiledAxis = std::int64_t{1} << 20;
constexpr std::uint64_t kMapRows = 48;
constexpr std::uint64_t kMapColumns = 96;

ErrorProfile empty_profile(Shape shape, std::uint64_t count) {
  ErrorProfile profile;
  profile.shape = std::move(shape);
  profile.count = count;
  for (const std::int64_t extent : profile.shape)
    profile.by_index.emplace_back(extent <= kLongestProfiledAxis ? extent : 0);
  profile.tails.resize(std::bit_width(count - 1) + 1);

  ErrorMap& map = profile.map;
  const auto last = std::find_if(profile.shape.rbegin(), profile.shape.rend(), [](auto extent) { return extent > 1; });
  map.tensor_columns = last != profile.shape.rend() ? *last : 1;
  map.tensor_rows = count / map.tensor_columns;
  map.rows = std::min(map.tensor_rows, kMapRows);
  map.columns = std::min(map.tensor_columns, kMapColumns);
  map.cells.resize(map.rows * map.columns);
  return profile;
}

void add_to(ErrorSums& sums, const ErrorSums& more) { sums = sums + more; }

void note_top(ErrorProfile& profile, double actual, double golden, double squared_error) {
  const double magnitude = std::abs(actual);
  if (magnitude > profile.top)
    std::tie(profile.top, profile.squares_cut_at_top, profile.cut_at_top) = std::tuple(magnitude, 0.0, 0U);
  const bool is_cut = std::isinf(actual) ? std::isfinite(golden) : std::abs(golden) > magnitude;
  if (magnitude != profile.top || !is_cut) return;
  profile.squares_cut_at_top += squared_error;
  ++profile.cut_at_top;
}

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

Garbage garbage_in_tail(const ErrorProfile& profile, std::size_t k) {
  const double length = std::ldexp(1.0, static_cast<int>(k));
  const double rest = std::max(0.0, profile.total.squared_errors - profile.tails[k].squared_errors);
  const double mean = rest / (static_cast<double>(profile.count) - length) * length;
  return {.score = part_score(profile.tails[k], length, kWorstOverMean * mean), .index = std::uint64_t{1} << k};
}

}  // namespace

Result<ErrorProfile> profile_errors(const Row& row) {
  const auto reader = PairReader::open(row.pair);
  if (!reader) return reader.error();
  const Deviation& deviation = *row.judgement.deviation;
  const double unit = deviation.golden_rms > 0 ? deviation.golden_rms : std::max(deviation.absolute_max, 1e-200);
  const bool has_masks = deviation.golden_max_abs < -kMildestMask;
  Shape shape = row.judgement.shape;
  if (reader->parts() > 1) shape.push_back(static_cast<std::int64_t>(reader->parts()));
  ErrorProfile profile = empty_profile(std::move(shape), reader->count());
  ErrorMap& map = profile.map;

  Shape index(profile.shape.size());
  for (std::uint64_t first = 0; first < profile.count; first += reader->chunk_size()) {
    const auto values = reader->read(first, std::min(reader->chunk_size(), profile.count - first));
    if (!values) return values.error();
    for (std::size_t i = 0; i < values->actual.size(); ++i) {
      const double actual = values->actual[i];
      const double golden = values->golden[i];
      if (!has_masks || !(actual <= kMildestMask && golden <= kMildestMask)) {
        const bool is_finite = std::isfinite(actual) && std::isfinite(golden);
        const bool is_wrong = !is_finite && is_misplaced(actual, golden);
        const double difference = is_finite ? (actual - golden) / unit : 0;
        const double error = deviation.misplaced > 0 ? static_cast<double>(is_wrong) : difference;
        const ErrorSums own{error, std::abs(error), error * error, is_finite ? (golden / unit) * (golden / unit) : 0};

        add_to(profile.total, own);
        for (std::size_t axis = 0; axis < index.size(); ++axis) {
          if (!profile.by_index[axis].empty()) add_to(profile.by_index[axis][index[axis]], own);
        }
        const std::uint64_t flat = first + i;
        add_to(profile.tails[std::bit_width(profile.count - 1 - flat)], own);
        note_top(profile, actual, golden, own.squared_errors);
        double& cell = map.cells[flat / map.tensor_columns * map.rows / map.tensor_rows * map.columns +
                                 flat % map.tensor_columns * map.columns / map.tensor_columns];
        cell = std::max(cell, std::abs(difference));
        if (is_wrong) cell = std::numeric_limits<double>::infinity();
      }
      for (std::size_t axis = index.size(); axis-- > 0 && ++index[axis] == profile.shape[axis];) index[axis] = 0;
    }
  }
  std::partial_sum(profile.tails.begin(), profile.tails.end(), profile.tails.begin());
  return profile;
}

std::optional<Garbage> find_garbage(const ErrorProfile& profile) {
  Garbage worst;
  const auto keep = [&](const Garbage& other) { worst = other.score > worst.score ? other : worst; };
  for (std::size_t k = 0; (kFewestParts << k) <= profile.count; ++k) keep(garbage_in_tail(profile, k));
  for (std::size_t axis = 0; axis < profile.by_index.size(); ++axis) keep(worst_index(profile, axis));
  return worst.score > 1 ? std::optional(worst) : std::nullopt;
}

bool came_in(const Garbage& part, const ErrorProfile& output, const Row& input) {
  const auto is_far_off = [](const ErrorSums& sums) {
    return sums.squared_errors > kLargestSmallError * kLargestSmallError * sums.golden_squares;
  };
  if (input.judgement.deviation->is_zero()) return false;
  const auto profile = profile_errors(input);
  if (!profile) return false;
  if (!part.axis) return profile->count == output.count && is_far_off(profile->tails[std::countr_zero(part.index)]);
  return std::ranges::any_of(profile->by_index, [&](const std::vector<ErrorSums>& channels) {
    return channels.size() == output.by_index[*part.axis].size() && is_far_off(channels[part.index]);
  });
}

}  // namespace datadump::analysis
