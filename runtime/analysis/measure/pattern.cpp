#include "runtime/analysis/measure/pattern.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include <fmt/ranges.h>

#include "runtime/analysis/measure/error_profile.hpp"
#include "runtime/analysis/measure/pair_reader.hpp"
#include "runtime/analysis/rules/limits.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

constexpr std::size_t kSwapSamples = 128;
constexpr std::size_t kIndicesNamed = 4;

struct Match {
  Pattern kind;
  std::string description;
};

class PatternFinder {
 public:
  PatternFinder(const Row& row, const PairReader& reader, const ErrorProfile& profile, double input_error)
      : row_(row), deviation_(*row.judgement.deviation), reader_(reader), profile_(profile) {
    const double total = profile.total.squared_errors;
    const double carried = deviation_.misplaced > 0 ? 0 : input_error * input_error * profile.total.golden_squares;
    added_ = std::max(total - carried, total / 4);
  }

  // From the most specific to the least: a zeroed tail, for one, is also a small gain.
  [[nodiscard]] Match match() const {
    if (auto found = saturated()) return *found;
    if (auto found = gain(kNearlyAll)) return *found;
    if (auto found = transposed()) return *found;
    if (auto found = tail()) return *found;
    if (auto found = channel()) return *found;
    if (auto found = offset()) return *found;
    if (auto found = gain(kMost)) return *found;
    if (const auto part = find_garbage(profile_))
      return part->axis ? at_indices(*part->axis, {part->index}) : in_tail(part->index);
    if (deviation_.misplaced > 0)
      return {Pattern::scattered,
              "NaN or Inf is scattered over the tensor: look for an invalid operation, such as 0 / 0."};
    return {Pattern::scattered,
            deviation_.rms > kLargestSmallError
                ? "The error is all over the tensor, and too large for rounding: look for another formula or other "
                  "operands."
                : "The error is scattered over the tensor: look for a narrow accumulator or an approximation."};
  }

 private:
  [[nodiscard]] Match in_tail(std::uint64_t length) const {
    return {Pattern::tail,
            fmt::format("The error is within the last {} of {}: look for a remainder that was not computed.", length,
                        counted(profile_.count, "element"))};
  }

  [[nodiscard]] Match at_indices(std::size_t axis, const std::vector<std::size_t>& indices) const {
    const auto named = std::span(indices).first(std::min(indices.size(), kIndicesNamed));
    return {Pattern::channel,
            fmt::format("The error is at {} {}{} of axis {}, which has {}: look for a wrong stride or index.",
                        indices.size() == 1 ? "index" : "indices", fmt::join(named, ", "),
                        named.size() < indices.size() ? fmt::format(" and {} more", indices.size() - named.size()) : "",
                        axis, profile_.shape[axis])};
  }

  [[nodiscard]] std::optional<Match> saturated() const {
    const bool is_at_limit = profile_.top >= precision_of(row_.pair.actual.tensor->data_type).largest;
    const bool is_cut = profile_.top > 0 && (is_at_limit || profile_.cut_at_top > 2);
    if (!is_cut || profile_.squares_cut_at_top < kMost * added_) return std::nullopt;
    const std::string values = counted(profile_.cut_at_top, "value");
    return Match{
        Pattern::saturated,
        std::isinf(profile_.top)
            ? fmt::format("{} overflowed to Inf: look for a result or an intermediate that its type cannot hold.",
                          values)
            : fmt::format("{} stopped at {:g}: look for an intermediate that saturates.", values, profile_.top)};
  }

  [[nodiscard]] std::optional<Match> gain(double share) const {
    const double explained = deviation_.gain * deviation_.gain * profile_.total.golden_squares;
    if (deviation_.misplaced > 0 || explained < share * added_) return std::nullopt;
    const double factor = 1 + deviation_.gain;
    if (profile_.top == 0)
      return Match{Pattern::gain, "The tensor is all zeros: look for a kernel that did not run, or a scale of 0."};
    // Unrelated values that are smaller than the golden ones also have a gain near -1.
    if (deviation_.rms * deviation_.rms - deviation_.gain * deviation_.gain > factor * factor / 4) return std::nullopt;
    const int digits = std::clamp(3 - static_cast<int>(std::log10(std::abs(deviation_.gain))), 3, 15);
    return Match{
        Pattern::gain,
        fmt::format("The tensor is {:.{}g} times the golden one: look for a scale or an epsilon.", factor, digits)};
  }

  // Either the two axes are as long as each other, or the run holds the elements in the order of the swapped shape.
  [[nodiscard]] bool agrees_after_swap(std::size_t a, std::size_t b) const {
    Shape swapped = profile_.shape;
    std::swap(swapped[a], swapped[b]);
    const Layout layout = Layout::row_major(profile_.shape);
    std::minstd_rand random;
    double before = 0;
    double after = 0;
    for (std::size_t sample = 0; sample < kSwapSamples; ++sample) {
      const std::uint64_t flat = random() % profile_.count;
      Shape index = layout.coordinates(flat);
      std::swap(index[a], index[b]);
      std::uint64_t moved = 0;
      for (std::size_t axis = 0; axis < index.size(); ++axis) moved = moved * swapped[axis] + index[axis];
      const auto here = reader_.read(flat, 1);
      const auto there = reader_.read(moved, 1);
      if (!here || !there || !std::isfinite(here->golden[0] + here->actual[0] + there->actual[0])) continue;
      before += std::abs(here->actual[0] - here->golden[0]);
      after += std::abs(there->actual[0] - here->golden[0]);
    }
    return after < (1 - kNearlyAll) * before;
  }

  [[nodiscard]] std::optional<Match> transposed() const {
    if (deviation_.rms < kLeastErrorOfSwap) return std::nullopt;
    const Shape& shape = profile_.shape;
    for (std::size_t b = 1; b < shape.size(); ++b) {
      for (std::size_t a = 0; a < b; ++a) {
        if (shape[a] == 1 || shape[b] == 1 || !agrees_after_swap(a, b)) continue;
        return Match{Pattern::transposed,
                     fmt::format("The error is gone once axes {} and {} are swapped: look at the layout.", a, b)};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Match> tail() const {
    std::vector<double> squares(profile_.tails.size());
    std::ranges::transform(profile_.tails, squares.begin(), &ErrorSums::squared_errors);
    const auto length = [](std::size_t k) { return std::ldexp(1.0, static_cast<int>(k)); };
    const auto count = static_cast<double>(profile_.count);
    if (squares.size() < 3) return std::nullopt;
    std::size_t longest = squares.size() - 2;
    if (2 * length(longest) > count) --longest;
    const double elsewhere = (squares.back() - squares[longest]) / (count - length(longest));
    const auto excess = [&](std::size_t k) { return squares[k] - elsewhere * length(k); };

    std::size_t k = 0;
    while (k < longest && excess(k) < (1 - 1e-3) * excess(longest)) ++k;
    while (k > 0 && excess(k - 1) >= kNearlyAll * excess(longest) && elsewhere > 0) --k;
    const bool reaches_the_end = excess(k - std::min<std::size_t>(k, 3)) >= excess(k) / 64;
    if (excess(k) < kMost * added_ || squares[k] < kStandsOut * elsewhere * length(k) || !reaches_the_end)
      return std::nullopt;
    return in_tail(std::uint64_t{1} << k);
  }

  // The indices of an axis whose error stands out, if they are few and hold most of it. Large values have large
  // rounding errors, so those that also hold most of the tensor do not count.
  [[nodiscard]] std::vector<std::size_t> outstanding_indices(const std::vector<ErrorSums>& sums) const {
    if (sums.size() < 2) return {};
    std::vector<double> squares(sums.size());
    std::ranges::transform(sums, squares.begin(), &ErrorSums::squared_errors);
    std::ranges::sort(squares);
    const double median = squares[(squares.size() - 1) / 2];
    std::vector<std::size_t> indices;
    double excess = 0;
    double golden = 0;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (sums[i].squared_errors <= std::max(kStandsOut * median, squares.back() / 1000)) continue;
      indices.push_back(i);
      excess += sums[i].squared_errors - median;
      golden += sums[i].golden_squares;
    }
    const double rest = profile_.total.squared_errors - excess;
    const bool follows_values = excess * (profile_.total.golden_squares - golden) < kStandsOut * rest * golden;
    const bool are_few = indices.size() <= std::max<std::size_t>(sums.size() / 4, 1);
    return are_few && excess >= kMost * added_ && !follows_values ? indices : std::vector<std::size_t>();
  }

  [[nodiscard]] std::optional<Match> channel() const {
    std::optional<Match> best;
    double smallest_share = 1;
    for (std::size_t axis = 0; axis < profile_.shape.size(); ++axis) {
      const std::vector<std::size_t> indices = outstanding_indices(profile_.by_index[axis]);
      const std::size_t extent = profile_.by_index[axis].size();
      const double share = static_cast<double>(indices.size()) / static_cast<double>(std::max<std::size_t>(extent, 1));
      if (indices.empty() || share >= smallest_share) continue;
      smallest_share = share;
      if (indices.size() > 1 && indices[0] + indices.size() == extent) {
        best = {Pattern::tail,
                fmt::format(
                    "The error is in the last {} of {} indices of axis {}: look for a last tile that was not computed.",
                    indices.size(), extent, axis)};
        continue;
      }
      best = at_indices(axis, indices);
    }
    return best;
  }

  // The squared error that the means of these groups explain, less what they would by chance.
  [[nodiscard]] double explained_by_means(std::span<const ErrorSums> groups) const {
    const double members = static_cast<double>(profile_.count) / static_cast<double>(groups.size());
    if (groups.empty() || members < 2) return 0;
    double explained = 0;
    for (const ErrorSums& group : groups) explained += group.errors * group.errors / members;
    return (explained - profile_.total.squared_errors / members) / (1 - 1 / members);
  }

  [[nodiscard]] std::optional<Match> offset() const {
    if (deviation_.misplaced > 0) return std::nullopt;
    const double needed = std::max(kMost * added_, deviation_.gain * deviation_.gain * profile_.total.golden_squares);
    if (explained_by_means({&profile_.total, 1}) >= std::max(needed, kNearlyAll * added_)) {
      const double shift = std::copysign(deviation_.absolute_mean, profile_.total.errors);
      return Match{Pattern::offset,
                   fmt::format("Every element is off by about {:.3g}: look for a missing or wrong bias.", shift)};
    }
    for (std::size_t axis = profile_.shape.size(); axis-- > 0;) {
      if (explained_by_means(profile_.by_index[axis]) < needed) continue;
      return Match{
          Pattern::offset,
          fmt::format("The error depends only on the index along axis {}: look for a missing or wrong bias.", axis)};
    }
    return std::nullopt;
  }

  const Row& row_;
  const Deviation& deviation_;
  const PairReader& reader_;
  const ErrorProfile& profile_;
  double added_ = 0;
};

}  // namespace

std::string_view name(Pattern pattern) {
  switch (pattern) {
    case Pattern::gain: return "gain";
    case Pattern::offset: return "offset";
    case Pattern::channel: return "channel";
    case Pattern::tail: return "tail";
    case Pattern::transposed: return "transposed";
    case Pattern::saturated: return "saturated";
    case Pattern::scattered: break;
  }
  return "scattered";
}

Result<ErrorPattern> find_pattern(const Row& row, double input_error) {
  const auto reader = PairReader::open(row.pair);
  if (!reader) return reader.error();
  if (!row.judgement.deviation || row.judgement.deviation->is_zero()) return refuse("the tensors do not differ");
  auto profile = profile_errors(row);
  if (!profile) return profile.error();
  Match match = PatternFinder(row, *reader, *profile, input_error).match();
  return ErrorPattern{match.kind, std::move(match.description), std::move(profile->map)};
}

}  // namespace datadump::analysis
