// How far a tensor is from its golden one. Each accumulator takes the two in pieces, and can take in what
// another has seen. docs/compare.md has the formulas.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "runtime/tensor/metrics_kernels.hpp"
#include "runtime/tensor/numbers.hpp"

namespace datadump {

struct NonFinite {
  std::uint64_t nans = 0;
  std::uint64_t infinities = 0;
};

// What needs a second pass, because it needs each tensor's mean and range first.
struct Distribution {
  double kl_divergence;
  double actual_mean, actual_deviation;
  double golden_mean, golden_deviation;
};

// Over the pairs in which both numbers are finite. A metric that is not defined for them is NaN.
struct Metrics {
  std::uint64_t count = 0;  // of all pairs
  std::uint64_t finite_count = 0;
  NonFinite actual, golden;
  std::uint64_t misplaced = 0;  // pairs where only one is NaN, or only one is that infinity

  double cosine_similarity;
  double max_absolute_error, mean_absolute_error, root_mean_square_error;
  double max_relative_error, mean_relative_error, accumulated_relative_error;
  double relative_euclidean_distance;
  double golden_root_mean_square;
  double min, max;  // of both tensors
  std::optional<Distribution> distribution;

  double golden_mean_magnitude = 0, golden_max_magnitude = 0;
  double gain = 0;  // the multiple of the golden tensor that comes nearest to the error
  // The largest |actual - golden| / (|golden| + golden_root_mean_square). One pass has to choose the element by the
  // root mean square so far, so it can come out lower in a tensor whose scale changes along the way.
  double peak = 0;
};

class MetricsAccumulator {
 public:
  MetricsAccumulator();

  void add(const Numbers& actual, const Numbers& golden);
  void merge(const MetricsAccumulator& other);

  [[nodiscard]] Metrics result() const;

 private:
  friend class DistributionAccumulator;

  void add_block(std::span<double> actual, std::span<double> golden);
  void add_block(std::span<long double> actual, std::span<long double> golden);
  template <class Real>
  void add_one_by_one(std::span<Real> actual, std::span<Real> golden);
  template <class Real>
  void add_sums(const simd::PairSums<Real>& sums);
  template <class Real>
  std::size_t keep_finite(std::span<Real> actual, std::span<Real> golden);
  template <class Real>
  void find_peak(std::span<Real> actual, std::span<Real> golden);
  [[nodiscard]] double golden_size() const;

  struct Peak {
    double error = 0, golden_magnitude = 0;
    [[nodiscard]] double relative_to(double size) const { return error > 0 ? error / (golden_magnitude + size) : 0; }
  };

  Metrics counts_{};
  simd::PairSums<long double> sums_{};  // whose exponent is wide enough for the square of any double
  Peak peak_;
};

class DistributionAccumulator {
 public:
  // For the same two tensors, all of which `first_pass` has seen.
  explicit DistributionAccumulator(const MetricsAccumulator& first_pass);

  void add(const Numbers& actual, const Numbers& golden);
  void merge(const DistributionAccumulator& other);

  [[nodiscard]] Distribution result() const;

 private:
  void add_sums(const simd::ScaledSums& sums);

  double count_, actual_mean_, golden_mean_;
  simd::UnitScale actual_scale_, golden_scale_;
  bool all_finite_;
  simd::ScaledSums sums_{};
};

// Whether two numbers, of which at least one is NaN or infinite, are not the same such value.
template <class Real>
bool is_misplaced(Real actual, Real golden) {
  return actual != golden && !(std::isnan(actual) && std::isnan(golden));
}

}  // namespace datadump
