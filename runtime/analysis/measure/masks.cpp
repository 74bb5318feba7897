#include "runtime/analysis/measure/masks.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {
namespace {

constexpr int kFloat16FractionBits = 10;

struct ValueRange {
  std::uint64_t count = 0;
  double low = 0;
  double high = -HUGE_VAL;

  void merge(const ValueRange& other) {
    *this = {count + other.count, std::min(low, other.low), std::max(high, other.high)};
  }
};

bool is_usual_mask(double value) {
  const auto is_near = [&](double mask) { return value <= mask * kMaskSlack && value >= mask / kMaskSlack; };
  return value <= kCertainMask || is_near(-1e4) || is_near(-65504);
}

}  // namespace

bool approaches_float16_limit(const store::Tensor& tensor, const Statistics& statistics) {
  const double lowest = -precision_of(DataType::float16).largest;
  if (tensor.data_type != DataType::float16 || !tensor.storage.file || !(real_of(statistics.min) <= lowest) ||
      !(real_of(statistics.max) <= kLargestScore)) {
    return false;
  }
  const auto reader = store::TensorReader::open(tensor, store::logical_layout(tensor).layout);
  const auto add = [&](ValueRange& near, std::uint64_t, const auto& chunks) {
    const Numbers numbers(tensor.data_type, chunks[0]);
    std::vector<double> values(numbers.size());
    numbers.decode(0, values);
    for (const double value : values) {
      if (value > kMaskSlack * lowest && value < kNearLimit * lowest) near.merge({1, value, value});
    }
  };
  const ValueRange near = reader ? store::fold(std::array{&*reader}, ValueRange(), add).value_or({}) : ValueRange();
  // A second mask, such as -5e4, is one value many times, with scores added.
  return near.count == 1 || near.high - near.low > 2 * kLargestScore;
}

bool may_have_two_values(const store::Tensor& tensor, const Statistics& statistics) {
  const double mean = statistics.mean.value_or(0);
  const double lowest = mean * static_cast<double>(statistics.count) / real_of(statistics.min);  // so many are
  if (!std::isfinite(lowest)) return true;  // an infinite mask has no such mean
  double precision = tensor.storage.file && !tensor.has_csv_statistics ? kExactMeanPrecision : kRecordedMeanPrecision;
  // Some tools round the mean to the tensor's type.
  const double unit = mean == 0 ? 1 : std::ldexp(1.0, std::ilogb(mean) - kFloat16FractionBits);
  if (!tensor.storage.file && mean != 0 && std::fmod(mean, unit) == 0) precision = unit / std::abs(mean);
  return std::abs(lowest - std::round(lowest)) <= precision * lowest;
}

Masks::Masks(const Precision& precision, DataType golden_type)
    : precision_(precision), golden_limit_(-precision_of(golden_type).largest * kMaskSlack) {}

bool Masks::may_be_in(const Metrics& metrics) const {
  const bool differ = metrics.max_absolute_error > 0 || metrics.misplaced > 0;
  return precision_.relative > 0 && differ && (metrics.min <= kMildestMask || metrics.misplaced > 0);
}

bool Masks::stand_out_from(const Metrics& rest) { return !(rest.golden_root_mean_square > kLargestTypicalScore); }

Masks::Blanked Masks::blank(const Numbers& actual, const Numbers& golden) const {
  Blanked blanked{std::vector<double>(actual.size()), std::vector<double>(golden.size())};
  actual.decode(0, blanked.actual);
  golden.decode(0, blanked.golden);
  const double limit = -precision_.largest * kMaskSlack;
  for (std::size_t i = 0; i < blanked.actual.size(); ++i) {
    double& a = blanked.actual[i];
    double& g = blanked.golden[i];
    const bool agrees = a == g || (std::isfinite(g) && std::abs(a - g) <= precision_.relative * -g);
    const bool both_at_limit = g <= std::max(kCertainMask, golden_limit_) && g <= limit && a <= limit;
    const bool saturated = !agrees && (both_at_limit || (takes_any_value_ && a <= kMildestMask && is_usual_mask(g)));
    blanked.saturated += saturated;
    if (saturated || (takes_agreeing_ && agrees && g <= kMildestMask)) a = g = std::numeric_limits<double>::quiet_NaN();
  }
  return blanked;
}

}  // namespace datadump::analysis
