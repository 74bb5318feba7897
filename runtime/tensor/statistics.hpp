#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <variant>

#include "runtime/support/bytes.hpp"
#include "schema/tensor_types.hpp"

namespace datadump {

// An element's value, exactly.
using Number = std::variant<std::int64_t, std::uint64_t, double>;

// The nearest double; 0 for none.
inline double real_of(const std::optional<Number>& number) {
  return number ? std::visit([](auto value) { return static_cast<double>(value); }, *number) : 0;
}

struct Statistics {
  std::uint64_t count = 0;  // NaNs and infinities included
  std::uint64_t nans = 0;
  std::uint64_t negative_infinities = 0;
  std::uint64_t positive_infinities = 0;

  // All three are absent for an empty tensor. The extremes include infinities and leave NaNs out;
  // they are NaN only if every element is. -0 ranks below +0.
  std::optional<Number> min;
  std::optional<Number> max;
  // What IEEE arithmetic would give if sums could not overflow. Integers are summed exactly.
  std::optional<double> mean;
};

// Gathers the statistics of one tensor from its bytes, which may come in pieces and at any alignment.
// The caller's rounding mode, traps and flush-to-zero setting have no effect on it.
class StatisticsAccumulator {
 public:
  // Nothing for a type whose encoding is not established.
  static std::optional<StatisticsAccumulator> for_type(DataType type);

  [[nodiscard]] bool is_whole_elements(std::uint64_t size) const { return size * 8 % *type_->bits == 0; }

  // If elements are narrower than a byte and `shape` ends inside the last of `size` bytes, the rest of
  // that byte is padding: this leaves it out. Otherwise the shape plays no part. Call before add().
  void leave_out_padding(std::span<const std::int64_t> shape, std::uint64_t size);

  // `bytes` must be whole elements.
  void add(Bytes bytes);
  // Adds what another accumulator of the same type has seen.
  void merge(const StatisticsAccumulator& other);

  [[nodiscard]] Statistics result() const;

 private:
  explicit StatisticsAccumulator(const DataTypeRow& type) : type_(&type) {}

  void add_integer_block(Bytes block);
  void add_float_block(Bytes block);
  void add_one_by_one(Bytes bytes);
  void add_by_histogram(Bytes bytes);
  void add_element(std::uint64_t code, std::uint64_t times);
  void widen_float_range(double value);
  void add_to_float_sum(long double term);
  [[nodiscard]] bool all_finite() const;

  const DataTypeRow* type_;
  std::uint64_t element_limit_ = std::numeric_limits<std::uint64_t>::max();
  Statistics counts_;

  ddgen::Exact integer_min_ = std::numeric_limits<std::uint64_t>::max();
  ddgen::Exact integer_max_ = std::numeric_limits<std::int64_t>::min();
  ddgen::Exact integer_sum_ = 0;

  double float_min_ = std::numeric_limits<double>::infinity();
  double float_max_ = -std::numeric_limits<double>::infinity();
  long double float_sum_ = 0;  // its exponent is wider than a double's, so it cannot overflow
  long double float_sum_error_ = 0;
};

}  // namespace datadump
