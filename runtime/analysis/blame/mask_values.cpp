#include "runtime/analysis/blame/mask_values.hpp"

#include <cmath>

#include "runtime/analysis/blame/masks.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {
namespace {

// Of the limit. Position biases stay below it, and so does a mask of -1e4.
constexpr double kNearLimit = 0.25;
// A statistics file has six digits, and its writer may have summed in float32.
constexpr double kRecordedMeanPrecision = 2e-5;
constexpr double kExactMeanPrecision = 1e-9;
constexpr int kFloat16FractionBits = 10;

struct Spread {
  std::uint64_t count = 0;
  double low = 0;
  double high = -HUGE_VAL;

  void merge(const Spread& other) {
    *this = {count + other.count, std::min(low, other.low), std::max(high, other.high)};
  }
};

}  // namespace

bool approaches_float16_limit(const store::Tensor& tensor, const Statistics& statistics) {
  const double lowest = -precision_of(DataType::float16).largest;
  if (tensor.data_type != DataType::float16 || !tensor.storage.file || !(real_of(statistics.min) <= lowest) ||
      !(real_of(statistics.max) <= kLargestScore)) {
    return false;
  }
  const auto reader = store::TensorReader::open(tensor, store::logical_layout(tensor).layout);
  const auto add = [&](Spread& near, std::uint64_t, const auto& chunks) {
    const Numbers numbers(tensor.data_type, chunks[0]);
    std::vector<double> values(numbers.size());
    numbers.decode(0, values);
    for (const double value : values) {
      if (value > kMaskSlack * lowest && value < kNearLimit * lowest) near.merge({1, value, value});
    }
  };
  const Spread near = reader ? store::fold(std::array{&*reader}, Spread(), add).value_or({}) : Spread();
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

}  // namespace datadump::analysis
