#include "runtime/tensor/metrics.hpp"

#include <limits>

namespace datadump {
namespace {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

template <class Real>
void add_moments(simd::Moments<long double>& total, const simd::Moments<Real>& more) {
  total = {total.sum + more.sum, total.squares + more.squares, std::min<long double>(total.min, more.min),
           std::max<long double>(total.max, more.max)};
}

// Whether no square or quotient of these numbers has left the range of a double. Only float64 can fail this.
bool is_moderate(const simd::Moments<double>& moments) {
  const double largest = std::max(-moments.min, moments.max);
  return moments.squares < 1e200 && (largest > 1e-100 || largest == 0);
}

// Moves the finite pairs to the front, shows the others to `dropped`, and returns how many stay.
template <class Real, class Dropped>
std::size_t compact_finite(std::span<Real> actual, std::span<Real> golden, Dropped dropped) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isfinite(actual[i]) && std::isfinite(golden[i])) {
      actual[kept] = actual[i];
      golden[kept++] = golden[i];
    } else {
      dropped(actual[i], golden[i]);
    }
  }
  return kept;
}

simd::UnitScale unit_scale(const simd::Moments<long double>& moments, double count) {
  const double half_min = static_cast<double>(moments.min) / 2;
  const double half_range = static_cast<double>(moments.max) / 2 - half_min;
  if (half_range <= 0) return {half_min, 1, 0};  // a constant tensor
  return {half_min, half_range, static_cast<double>((moments.sum / count / 2 - half_min) / half_range)};
}

}  // namespace

MetricsAccumulator::MetricsAccumulator() {
  constexpr auto kHuge = std::numeric_limits<long double>::infinity();
  sums_.actual = sums_.golden = {0, 0, kHuge, -kHuge};
}

void MetricsAccumulator::add(const Numbers& actual, const Numbers& golden) {
  counts_.count += actual.size();
  for_each_block(actual, golden, [this](std::size_t, auto a, auto g) { add_block(a, g); });
}

void MetricsAccumulator::add_block(std::span<double> actual, std::span<double> golden) {
  const std::size_t grouped = actual.size() - actual.size() % simd::kLaneGroup;
  if (grouped == 0) return add_one_by_one(actual, golden);
  const double peak = peak_.relative_to(golden_size());
  const auto sums = simd::sum_pairs(actual.first(grouped), golden.first(grouped), peak);
  if (is_moderate(sums.actual) && is_moderate(sums.golden) && (sums.max_error > 1e-100 || sums.max_error == 0)) {
    counts_.finite_count += grouped;
    add_sums(sums);
    // Few blocks have an element that passes the peak so far.
    if (sums.max_excess > peak * golden_size()) find_peak(actual.first(grouped), golden.first(grouped));
    return add_one_by_one(actual.subspan(grouped), golden.subspan(grouped));
  }
  const std::size_t kept = keep_finite(actual, golden);
  kept < actual.size() ? add_block(actual.first(kept), golden.first(kept)) : add_one_by_one(actual, golden);
}

void MetricsAccumulator::add_block(std::span<long double> actual, std::span<long double> golden) {
  add_one_by_one(actual, golden);
}

template <class Real>
void MetricsAccumulator::add_one_by_one(std::span<Real> actual, std::span<Real> golden) {
  const std::size_t kept = keep_finite(actual, golden);
  counts_.finite_count += kept;
  for (std::size_t i = 0; i < kept; ++i) {
    const long double a = actual[i];
    const long double g = golden[i];
    const long double error = std::abs(a - g);
    const long double relative = std::abs(g) > simd::kRelativeFloor ? error / std::abs(g) : 0;
    add_sums<long double>({{a, a * a, a, a},
                           {g, g * g, g, g},
                           a * g,
                           error,
                           error * error,
                           error,
                           relative,
                           relative,
                           std::abs(g),
                           (a - g) * g});
  }
  if (kept > 0) find_peak(actual.first(kept), golden.first(kept));
}

template <class Real>
void MetricsAccumulator::find_peak(std::span<Real> actual, std::span<Real> golden) {
  const double size = golden_size();
  double highest = peak_.relative_to(size);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const Peak own{static_cast<double>(std::abs(actual[i] - golden[i])), static_cast<double>(std::abs(golden[i]))};
    if (own.error <= highest * (own.golden_magnitude + size)) continue;
    peak_ = own;
    highest = own.relative_to(size);
  }
}

// Never 0, so that an error beside a golden tensor of zeros has a ratio.
double MetricsAccumulator::golden_size() const {
  const auto count = static_cast<long double>(std::max<std::uint64_t>(counts_.finite_count, 1));
  return std::max(static_cast<double>(std::sqrt(sums_.golden.squares / count)), 1e-200);
}

template <class Real>
std::size_t MetricsAccumulator::keep_finite(std::span<Real> actual, std::span<Real> golden) {
  return compact_finite(actual, golden, [this](Real a, Real g) {
    counts_.actual.nans += std::isnan(a);
    counts_.actual.infinities += std::isinf(a);
    counts_.golden.nans += std::isnan(g);
    counts_.golden.infinities += std::isinf(g);
    counts_.misplaced += is_misplaced(a, g);
  });
}

template <class Real>
void MetricsAccumulator::add_sums(const simd::PairSums<Real>& sums) {
  add_moments(sums_.actual, sums.actual);
  add_moments(sums_.golden, sums.golden);
  sums_.products += sums.products;
  sums_.errors += sums.errors;
  sums_.squared_errors += sums.squared_errors;
  sums_.relative_errors += sums.relative_errors;
  sums_.golden_magnitudes += sums.golden_magnitudes;
  sums_.error_products += sums.error_products;
  sums_.max_error = std::max<long double>(sums_.max_error, sums.max_error);
  sums_.max_relative_error = std::max<long double>(sums_.max_relative_error, sums.max_relative_error);
}

void MetricsAccumulator::merge(const MetricsAccumulator& other) {
  const Metrics& more = other.counts_;
  counts_.count += more.count;
  counts_.finite_count += more.finite_count;
  counts_.actual = {counts_.actual.nans + more.actual.nans, counts_.actual.infinities + more.actual.infinities};
  counts_.golden = {counts_.golden.nans + more.golden.nans, counts_.golden.infinities + more.golden.infinities};
  counts_.misplaced += more.misplaced;
  add_sums(other.sums_);
  if (other.peak_.relative_to(golden_size()) > peak_.relative_to(golden_size())) peak_ = other.peak_;
}

Metrics MetricsAccumulator::result() const {
  Metrics metrics = counts_;
  const auto count = static_cast<long double>(std::max<std::uint64_t>(metrics.finite_count, 1));
  const long double actual_norm = std::sqrt(sums_.actual.squares);
  const long double golden_norm = std::sqrt(sums_.golden.squares);
  const bool equal = sums_.max_error == 0;
  // Without a finite pair, nothing says that they are close, unless they are the same throughout.
  const bool defined = metrics.finite_count > 0 || metrics.misplaced == 0;
  const bool has_relative_errors = equal || std::max(-sums_.golden.min, sums_.golden.max) > simd::kRelativeFloor;
  const auto metric = [&](long double value, bool if_also = true) {
    return defined && if_also ? static_cast<double>(value) : kUndefined;
  };

  const bool has_angle = actual_norm > 0 && golden_norm > 0;
  const long double cosine = has_angle ? std::clamp(sums_.products / actual_norm / golden_norm, -1.0L, 1.0L) : 0;
  metrics.cosine_similarity = metric(equal ? 1 : cosine, equal || has_angle);
  metrics.max_absolute_error = metric(sums_.max_error);
  metrics.mean_absolute_error = metric(sums_.errors / count);
  metrics.root_mean_square_error = metric(std::sqrt(sums_.squared_errors / count));
  metrics.max_relative_error = metric(sums_.max_relative_error, has_relative_errors);
  metrics.mean_relative_error = metric(sums_.relative_errors / count, has_relative_errors);
  metrics.accumulated_relative_error = metric(sums_.relative_errors, has_relative_errors);
  metrics.relative_euclidean_distance = metric(equal ? 0 : std::sqrt(sums_.squared_errors) / golden_norm);
  metrics.golden_root_mean_square = static_cast<double>(std::sqrt(sums_.golden.squares / count));
  metrics.min = static_cast<double>(std::min(sums_.actual.min, sums_.golden.min));
  metrics.max = static_cast<double>(std::max(sums_.actual.max, sums_.golden.max));
  metrics.golden_mean_magnitude = static_cast<double>(sums_.golden_magnitudes / count);
  metrics.golden_max_magnitude = static_cast<double>(std::max({-sums_.golden.min, sums_.golden.max, 0.0L}));
  metrics.gain = golden_norm > 0 ? static_cast<double>(sums_.error_products / sums_.golden.squares) : 0;
  metrics.peak = peak_.relative_to(golden_size());
  return metrics;
}

DistributionAccumulator::DistributionAccumulator(const MetricsAccumulator& first_pass)
    : count_(static_cast<double>(first_pass.counts_.finite_count)),
      actual_mean_(static_cast<double>(first_pass.sums_.actual.sum / count_)),
      golden_mean_(static_cast<double>(first_pass.sums_.golden.sum / count_)),
      actual_scale_(unit_scale(first_pass.sums_.actual, count_)),
      golden_scale_(unit_scale(first_pass.sums_.golden, count_)),
      all_finite_(first_pass.counts_.finite_count == first_pass.counts_.count) {}

void DistributionAccumulator::add(const Numbers& actual, const Numbers& golden) {
  static_assert(kNumberBlock % simd::kLaneGroup == 0, "a block has room for its last group");
  for_each_block_as<double>(actual, golden, [this](std::size_t, std::span<double> a, std::span<double> g) {
    const std::size_t count = all_finite_ ? a.size() : compact_finite(a, g, [](double, double) {});
    const std::size_t padding = -count % simd::kLaneGroup;
    std::fill_n(a.data() + count, padding, 0);
    std::fill_n(g.data() + count, padding, 0);
    add_sums(simd::sum_scaled(a.data(), g.data(), count, actual_scale_, golden_scale_));
  });
}

void DistributionAccumulator::merge(const DistributionAccumulator& other) { add_sums(other.sums_); }

void DistributionAccumulator::add_sums(const simd::ScaledSums& sums) {
  sums_.actual_weights += sums.actual_weights;
  sums_.golden_weights += sums.golden_weights;
  sums_.divergence += sums.divergence;
  sums_.actual_squares += sums.actual_squares;
  sums_.golden_squares += sums.golden_squares;
}

Distribution DistributionAccumulator::result() const {
  if (count_ == 0) return {kUndefined, kUndefined, kUndefined, kUndefined, kUndefined};
  const auto deviation = [&](double squares, const simd::UnitScale& scale) {
    return 2 * std::sqrt(squares / count_) * scale.half_range;
  };
  // The weights were summed as they came; dividing each side by its total moves out of the sum like this.
  const double divergence =
      sums_.divergence / sums_.actual_weights + std::log(sums_.golden_weights / sums_.actual_weights);
  return {std::max(divergence, 0.0), actual_mean_, deviation(sums_.actual_squares, actual_scale_), golden_mean_,
          deviation(sums_.golden_squares, golden_scale_)};
}

}  // namespace datadump
