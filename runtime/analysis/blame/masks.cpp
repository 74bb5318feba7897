#include "runtime/analysis/blame/masks.hpp"

#include <cmath>
#include <limits>

namespace datadump::analysis {
namespace {

constexpr double kLargestTypicalScore = 100;

bool is_usual_mask(double value) {
  const auto is_near = [&](double mask) { return value <= mask * kMaskSlack && value >= mask / kMaskSlack; };
  return value <= kCertainMask || is_near(-1e4) || is_near(-65504);
}

}  // namespace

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
