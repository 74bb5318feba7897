// An attention mask is a huge negative number, which each type spells in its own way. Taken as data, it would fail a
// sound float16 run, and raise the tolerance until no error beside it could be seen.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/analysis/rules/limits.hpp"
#include "runtime/store/dump.hpp"
#include "runtime/tensor/metrics.hpp"
#include "runtime/tensor/tolerance.hpp"

namespace datadump::analysis {

// Whether a tensor with these extremes can be attention scores with a mask.
constexpr bool spans_a_mask(double min, double max) { return min <= kMildestMask && max <= kLargestScore; }

// On a chip that saturates, float16's lowest value is both a mask and an overflow. An overflow has other values on the
// way there. It reads the elements; false if there are none.
bool approaches_float16_limit(const store::Tensor& tensor, const Statistics& statistics);
// Whether the mean allows that each element is 0 or the minimum.
bool may_have_two_values(const store::Tensor& tensor, const Statistics& statistics);

// Which pairs of elements stand for minus infinity on both sides.
class Masks {
 public:
  // `precision` is the run's, which may be coarser than its type.
  Masks(const Precision& precision, DataType golden_type);

  // If not, there is no need to look.
  [[nodiscard]] bool may_be_in(const Metrics& metrics) const;

  // Values of -10,000 or so are masks only if the `rest` of their tensor is far smaller.
  [[nodiscard]] static bool stand_out_from(const Metrics& rest);
  void keep_only_saturated() { takes_agreeing_ = false; }
  // Also takes a usual mask on the golden side against any other, such as -1e9 against -1e4.
  void take_any_value() { takes_any_value_ = true; }

  // Both tensors as float64, with NaN for each mask. The metrics leave such a pair out, and the verdict lets it pass.
  struct Blanked {
    std::vector<double> actual, golden;
    std::uint64_t saturated = 0;  // masks that differ, and are taken as equal
  };
  [[nodiscard]] Blanked blank(const Numbers& actual, const Numbers& golden) const;

 private:
  Precision precision_;
  double golden_limit_;
  bool takes_agreeing_ = true;
  bool takes_any_value_ = false;
};

}  // namespace datadump::analysis
