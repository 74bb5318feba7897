// When an element is close enough to its golden one.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "runtime/tensor/metrics.hpp"

namespace datadump {

// A finite pair agrees if |actual - golden| <= absolute + relative x |golden|, as in NumPy's isclose.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// What rounding to a type, over and over, may do to a tensor. The default is for integers, which are exact.
struct Precision {
  double relative = 0;
  double floor = 0;  // the smallest positive value: what is below it becomes that, or 0
  double largest = std::numeric_limits<double>::infinity();

  bool operator==(const Precision&) const = default;
};

// Of what was quantised to integers on its way. Its step and range went with the scale.
inline constexpr Precision kQuantised{.relative = 0.2};

Precision precision_of(DataType type);
Precision coarser(const Precision& a, const Precision& b);

// Rounding errors of a sum follow the size of its terms, not its own. So an element near zero is allowed the
// error of a typical element of its tensor.
Tolerance tolerance_for(const Precision& precision, double golden_root_mean_square);

// `precision` bounds the error of the tensor as a whole; while that holds, single elements may stray further.
Tolerance default_tolerance(const Precision& precision, const Metrics& metrics);

struct Outlier {
  std::uint64_t index;  // among the numbers of the tensor
  Number actual, golden;
  double error;  // infinite for a misplaced NaN or Inf
};

// Counts the pairs that do not agree, and keeps the worst of them.
class OutlierAccumulator {
 public:
  static constexpr std::size_t kKept = 5;

  explicit OutlierAccumulator(const Tolerance& tolerance) : tolerance_(tolerance) {}

  // `first` is the index of the first of these numbers.
  void add(std::uint64_t first, const Numbers& actual, const Numbers& golden);
  void merge(const OutlierAccumulator& other);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  // By falling error, then by rising index.
  [[nodiscard]] const std::vector<Outlier>& worst() const { return worst_; }

 private:
  void keep(const Outlier& outlier);

  Tolerance tolerance_;
  std::uint64_t count_ = 0;
  std::vector<Outlier> worst_;
  double error_to_beat_ = -1;
};

}  // namespace datadump
