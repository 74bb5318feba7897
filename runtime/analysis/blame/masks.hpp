// An attention mask is a huge negative number, which each type spells in its own way. Taken as data, it would fail a
// sound float16 run, and raise the tolerance until no error beside it could be seen.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/tensor/metrics.hpp"
#include "runtime/tensor/tolerance.hpp"

namespace datadump::analysis {

// The usual masks are -1e4, -1e9 and the lowest value of a type. Each has a score added to it, and is rounded.
inline constexpr double kMaskSlack = 0.98;
inline constexpr double kMildestMask = -1e4 * kMaskSlack;
// A value between this and the limit of float16 may be a result, which float16 has then really lost.
inline constexpr double kCertainMask = -1e9 * kMaskSlack;
inline constexpr double kLargestScore = 1e3;  // beside a mask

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
