#include "runtime/analysis/blame/masks.hpp"

#include <cmath>
#include <limits>

namespace datadump::analysis {
namespace {

// The usual masks are -1e4, -1e9 and the lowest value of a type. Each has a score added to it, and is rounded.
constexpr double kSlack = 0.98;
constexpr double kMildestMask = -1e4 * kSlack;
// A golden value between this and the run's limit may be a result, which the run has then really lost.
constexpr double kCertainMask = -1e9 * kSlack;
constexpr double kLargestTypicalScore = 100;

}  // namespace

Masks::Masks(const Precision& precision, DataType golden_type)
    : precision_(precision), can_saturate_(precision.largest < precision_of(golden_type).largest) {}

bool Masks::may_be_in(const Metrics& metrics) const {
  const bool differ = metrics.max_absolute_error > 0 || metrics.misplaced > 0;
  return precision_.relative > 0 && differ && (metrics.min <= kMildestMask || (can_saturate_ && metrics.misplaced > 0));
}

bool Masks::stand_out_from(const Metrics& rest) { return !(rest.golden_root_mean_square > kLargestTypicalScore); }

Masks::Blanked Masks::blank(const Numbers& actual, const Numbers& golden) const {
  Blanked blanked{std::vector<double>(actual.size()), std::vector<double>(golden.size())};
  actual.decode(0, blanked.actual);
  golden.decode(0, blanked.golden);
  const double limit = -precision_.largest * kSlack;
  for (std::size_t i = 0; i < blanked.actual.size(); ++i) {
    double& a = blanked.actual[i];
    double& g = blanked.golden[i];
    const bool agrees = a == g || (std::isfinite(g) && std::abs(a - g) <= precision_.relative * -g);
    const bool saturated = can_saturate_ && !agrees && g <= kCertainMask && g <= limit && a <= limit;
    blanked.saturated += saturated;
    if (saturated || (takes_agreeing_ && agrees && g <= kMildestMask)) a = g = std::numeric_limits<double>::quiet_NaN();
  }
  return blanked;
}

}  // namespace datadump::analysis
