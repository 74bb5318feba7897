#include "runtime/tensor/statistics.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/tensor/elements.hpp"
#include "runtime/tensor/float_environment.hpp"
#include "runtime/tensor/statistics_kernels.hpp"

namespace datadump {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are little-endian");
static_assert(std::numeric_limits<long double>::max_exponent > std::numeric_limits<double>::max_exponent + 64);

bool ranks_below(double a, double b) { return a < b || (a == b && std::signbit(a)); }

}  // namespace

std::optional<StatisticsAccumulator> StatisticsAccumulator::for_type(DataType type) {
  const DataTypeRow* row = describe(type);
  if (row == nullptr || !row->encoding) return std::nullopt;
  return StatisticsAccumulator(*row);
}

void StatisticsAccumulator::leave_out_padding(std::span<const std::int64_t> shape, std::uint64_t size) {
  // No shape may mean a scalar or an unknown shape, so it says nothing about padding.
  if (!shape.empty() && byte_size(type_->value, shape) == size) element_limit_ = *element_count(shape);
}

void StatisticsAccumulator::add(Bytes bytes) {
  const DefaultFloatEnvironment environment;
  const bool integer = is_integer(*type_->encoding);
  if (*type_->bits < 8) return add_by_histogram(bytes);
  while (bytes.size() >= simd::kGranule) {
    const Bytes block = bytes.first(std::min(bytes.size() - bytes.size() % simd::kGranule, simd::kMaxBlock));
    integer ? add_integer_block(block) : add_float_block(block);
    bytes = bytes.subspan(block.size());
  }
  add_one_by_one(bytes);
}

void StatisticsAccumulator::merge(const StatisticsAccumulator& other) {
  const DefaultFloatEnvironment environment;
  counts_.count += other.counts_.count;
  counts_.nans += other.counts_.nans;
  counts_.negative_infinities += other.counts_.negative_infinities;
  counts_.positive_infinities += other.counts_.positive_infinities;
  integer_min_ = std::min(integer_min_, other.integer_min_);
  integer_max_ = std::max(integer_max_, other.integer_max_);
  integer_sum_ += other.integer_sum_;
  if (ranks_below(other.float_min_, float_min_)) float_min_ = other.float_min_;
  if (ranks_below(float_max_, other.float_max_)) float_max_ = other.float_max_;
  add_to_float_sum(other.float_sum_);
  float_sum_error_ += other.float_sum_error_;
}

void StatisticsAccumulator::add_integer_block(Bytes block) {
  const simd::IntegerSummary summary = simd::summarize_integers(*type_, block);
  counts_.count += block.size() * 8 / *type_->bits;
  integer_min_ = std::min(integer_min_, summary.min);
  integer_max_ = std::max(integer_max_, summary.max);
  integer_sum_ += summary.sum;
}

// The first Inf or NaN settles the mean. From then on there is nothing to sum, only to count.
void StatisticsAccumulator::add_float_block(Bytes block) {
  const std::uint64_t count = block.size() * 8 / *type_->bits;
  const simd::Widening widening = simd::widening_of(type_->value);
  const auto value_of = [&](std::uint64_t code) {
    return widening.scale * float_value(*describe(widening.type), code);
  };
  if (all_finite()) {
    const simd::FloatSummary summary = simd::summarize_floats(*type_, block);
    const double min = value_of(summary.min_code);
    const double max = value_of(summary.max_code);
    if (std::isfinite(min) && std::isfinite(max)) {
      if (!std::isfinite(summary.sum)) return add_one_by_one(block);  // doubles near their limit
      counts_.count += count;
      widen_float_range(min);
      widen_float_range(max);
      return add_to_float_sum(widening.scale * summary.sum);
    }
  }
  const simd::FloatCensus census = simd::count_floats(*type_, block);
  counts_.count += count;
  counts_.nans += census.nans;
  counts_.negative_infinities += census.negative_infinities;
  counts_.positive_infinities += census.positive_infinities;
  if (census.nans < count) {
    widen_float_range(value_of(census.min_code));
    widen_float_range(value_of(census.max_code));
  }
}

void StatisticsAccumulator::add_one_by_one(Bytes bytes) {
  const std::size_t width = *type_->bits / 8;
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    std::uint64_t code = 0;
    std::memcpy(&code, &bytes[at], width);
    add_element(code, 1);
  }
}

// For elements narrower than a byte. A byte has few values: count each, then decode it once.
void StatisticsAccumulator::add_by_histogram(Bytes bytes) {
  const unsigned bits = *type_->bits;
  const std::uint64_t per_byte = 8 / bits;
  const auto add_byte = [&](std::uint64_t byte, std::uint64_t elements, std::uint64_t times) {
    for (std::uint64_t i = 0; i < elements; ++i) {
      add_element((byte >> shift_in_byte(bits, i * bits)) & ((1U << bits) - 1), times);
    }
  };

  const std::size_t full = std::min<std::uint64_t>(bytes.size(), (element_limit_ - counts_.count) / per_byte);
  // Several tables, so that a run of equal bytes does not wait on one counter.
  std::array<std::array<std::uint64_t, 4>, 256> tables{};
#pragma GCC unroll 4
  for (std::size_t i = 0; i < full; ++i) ++tables[std::to_integer<std::size_t>(bytes[i])][i % 4];
  for (std::size_t byte = 0; byte < tables.size(); ++byte) {
    const std::uint64_t times = tables[byte][0] + tables[byte][1] + tables[byte][2] + tables[byte][3];
    if (times > 0) add_byte(byte, per_byte, times);
  }
  if (full < bytes.size()) add_byte(std::to_integer<std::uint64_t>(bytes[full]), element_limit_ - counts_.count, 1);
}

void StatisticsAccumulator::add_element(std::uint64_t code, std::uint64_t times) {
  counts_.count += times;
  if (is_integer(*type_->encoding)) {
    const ddgen::Exact value = integer_value(*type_, code);
    integer_min_ = std::min(integer_min_, value);
    integer_max_ = std::max(integer_max_, value);
    integer_sum_ += value * times;
    return;
  }
  const double value = float_value(*type_, code);
  if (std::isnan(value)) {
    counts_.nans += times;
    return;
  }
  widen_float_range(value);
  if (std::isinf(value)) {
    (value < 0 ? counts_.negative_infinities : counts_.positive_infinities) += times;
  } else {
    add_to_float_sum(value * static_cast<long double>(times));
  }
}

void StatisticsAccumulator::widen_float_range(double value) {
  if (ranks_below(value, float_min_)) float_min_ = value;
  if (ranks_below(float_max_, value)) float_max_ = value;
}

// Neumaier's summation: what rounding takes from the sum is kept beside it.
void StatisticsAccumulator::add_to_float_sum(long double term) {
  const long double sum = float_sum_ + term;
  float_sum_error_ += std::abs(float_sum_) >= std::abs(term) ? (float_sum_ - sum) + term : (term - sum) + float_sum_;
  float_sum_ = sum;
}

bool StatisticsAccumulator::all_finite() const {
  return counts_.nans + counts_.negative_infinities + counts_.positive_infinities == 0;
}

Statistics StatisticsAccumulator::result() const {
  const DefaultFloatEnvironment environment;
  Statistics statistics = counts_;
  if (statistics.count == 0) return statistics;
  const auto count = static_cast<long double>(statistics.count);

  if (is_integer(*type_->encoding)) {
    const auto number = [&](ddgen::Exact value) {
      return type_->encoding == Encoding::signed_integer ? Number(static_cast<std::int64_t>(value))
                                                         : Number(static_cast<std::uint64_t>(value));
    };
    statistics.min = number(integer_min_);
    statistics.max = number(integer_max_);
    statistics.mean = static_cast<double>(static_cast<long double>(integer_sum_) / count);
    return statistics;
  }

  constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
  const bool only_nans = statistics.nans == statistics.count;
  statistics.min = only_nans ? kNotANumber : float_min_;
  statistics.max = only_nans ? kNotANumber : float_max_;
  if (all_finite()) {
    statistics.mean = static_cast<double>((float_sum_ + float_sum_error_) / count);
  } else if (statistics.nans > 0 || (statistics.negative_infinities > 0 && statistics.positive_infinities > 0)) {
    statistics.mean = kNotANumber;
  } else {
    statistics.mean = statistics.negative_infinities > 0 ? float_min_ : float_max_;
  }
  return statistics;
}

}  // namespace datadump
