#include "runtime/tensor/tolerance.hpp"

#include <cmath>
#include <limits>

namespace datadump {
namespace {

constexpr double kSingleElementFactor = 2.5;

double relative_tolerance(const DataTypeRow& type) {
  switch (type.value) {
    case DataType::float64: return 1e-9;
    case DataType::float32: return 1e-4;
    case DataType::float16: return 2e-2;
    case DataType::bfloat16: return 1e-1;
    default: return type.bits == 8 ? 0.2 : 0.3;
  }
}

double largest_finite(const DataTypeRow& type) {
  if (type.encoding == Encoding::ieee_float) {  // the code before that of +Inf
    const unsigned mantissa_bits = *type.bits - 1U - *type.exponent_bits;
    return float_value(type, (((std::uint64_t{1} << *type.exponent_bits) - 1) << mantissa_bits) - 1);
  }
  double largest = 0;
  for (std::uint64_t code = 0; code < 1U << *type.bits; ++code) {
    if (const double value = float_value(type, code); std::isfinite(value)) largest = std::max(largest, value);
  }
  return largest;
}

}  // namespace

Precision precision_of(DataType type) {
  const auto parts = parts_of(type);
  if (!parts || is_integer(*parts->type->encoding)) return {};
  return {relative_tolerance(*parts->type), float_value(*parts->type, 1), largest_finite(*parts->type)};
}

Precision coarser(const Precision& a, const Precision& b) {
  return {std::max(a.relative, b.relative), std::max(a.floor, b.floor), std::min(a.largest, b.largest)};
}

Tolerance tolerance_for(const Precision& precision, double golden_root_mean_square) {
  return {precision.relative, std::max(precision.relative * golden_root_mean_square, precision.floor)};
}

Tolerance default_tolerance(const Precision& precision, const Metrics& metrics) {
  const double of_the_whole = tolerance_for(precision, metrics.golden_root_mean_square).absolute;
  if (metrics.root_mean_square_error > of_the_whole) return {0, of_the_whole};  // which some element must then pass
  return tolerance_for({kSingleElementFactor * precision.relative, precision.floor}, metrics.golden_root_mean_square);
}

void OutlierAccumulator::add(std::uint64_t first, const Numbers& actual, const Numbers& golden) {
  for_each_block(actual, golden, [&]<class Real>(std::size_t start, std::span<Real> a, std::span<Real> g) {
    const Tolerance tolerance = tolerance_;
    std::uint64_t outside = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      Real error = std::abs(a[i] - g[i]);
      bool disagrees = error > tolerance.absolute + tolerance.relative * std::abs(g[i]);
      if (!std::isfinite(error)) [[unlikely]] {
        disagrees = is_misplaced(a[i], g[i]);
        error = std::numeric_limits<Real>::infinity();
      }
      outside += disagrees;
      if (error > error_to_beat_ && disagrees) [[unlikely]] {
        keep({first + start + i, actual[start + i], golden[start + i], static_cast<double>(error)});
      }
    }
    count_ += outside;
  });
}

void OutlierAccumulator::merge(const OutlierAccumulator& other) {
  count_ += other.count_;
  for (const Outlier& outlier : other.worst_) keep(outlier);
}

void OutlierAccumulator::keep(const Outlier& outlier) {
  const auto is_worse = [](const Outlier& a, const Outlier& b) {
    return a.error != b.error ? a.error > b.error : a.index < b.index;
  };
  worst_.insert(std::ranges::upper_bound(worst_, outlier, is_worse), outlier);
  if (worst_.size() > kKept) worst_.pop_back();
  if (worst_.size() == kKept) error_to_beat_ = worst_.back().error;
}

}  // namespace datadump
