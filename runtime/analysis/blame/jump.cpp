#include "runtime/analysis/blame/jump.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/tensor/tolerance.hpp"

namespace datadump::analysis {
namespace {

// How many times the explained error each part of an error may be.
constexpr double kRmsLimit = 3.5;
constexpr double kMeanLimit = 4;
constexpr double kPeakLimit = 13;
constexpr double kGainLimit = 1.5;

// A tensor's crest is its largest magnitude over its root mean square.
constexpr double kPlainCrest = 10;      // an operator that raises it further may amplify the rms error in proportion
constexpr double kPlainPeakCrest = 30;  // the same for the peak
constexpr double kSpikyCrest = 80;      // so few elements hold the tensor that their noise looks like a gain
constexpr double kNoiseAsGain = 0.35;   // the errors of a product are not independent, and so much may line up with it

constexpr double kQuantisedUnit = 0.1;
constexpr double kAccumulatorUnit = 0x1p-21;  // kernels of every type sum in float32, each in its own order
constexpr double kTieShare = 0.2;             // a quantiser that rounds in another direction moves half of its values
constexpr double kTieSteps = 1.5;

double ratio(double part, double whole) { return part > 0 ? std::min(part / whole, kCertainScore) : 0; }

// Whether the operator only moves its values, or scales them by one factor. That leaves the crest exactly as it was.
bool keeps_values(const Inflow& inflow, const Deviation& output) {
  constexpr std::uint64_t kFewest = 64;
  return output.count == inflow.count && output.count >= kFewest && !output.is_from_statistics && inflow.skipped == 0 &&
         std::abs(ratio(ratio(output.top, output.size), ratio(inflow.top, inflow.size)) - 1) < 1e-4;
}

// How much a sound operator may amplify each part of a relative error.
struct Condition {
  double rms, mean, peak;
};

// It does so where values shrink, as in a softmax or a difference that cancels, and where it makes a few huge ones.
Condition condition(const Inflow& inflow, const Deviation& output) {
  if (keeps_values(inflow, output)) return {0.5, 0.5, 0.5};  // it amplifies nothing, so the limits can be half as wide
  const double shrinking = std::max(1.0, std::sqrt(ratio(inflow.size, output.size)));
  const double crest = ratio(output.top, output.size);
  const double rise = crest / std::max(1.0, ratio(inflow.top, inflow.size));
  return {.rms = std::max(shrinking, std::min(crest / kPlainCrest, rise)),
          .mean = std::max(1.0, std::sqrt(ratio(inflow.mean_size, output.mean_size))),
          .peak = std::max(shrinking, crest / kPlainPeakCrest)};
}

// The gain that is explained: the inputs' own, noise that happens to line up with the tensor, and rounded constants.
double explained_gain(const Inflow& inflow, const Deviation& output, double amplified, double own) {
  const double noise = std::sqrt(std::max(0.0, output.rms * output.rms - output.gain * output.gain));
  const double spikes = std::min(1.0, std::pow(ratio(output.top, output.size) / kSpikyCrest, 2));
  const double chance = std::min(2.0, 4 / std::sqrt(static_cast<double>(output.count)));
  // A product has the gains of both its factors, and a square twice that of its one.
  const double carried = amplified < 1 ? 1 : std::max(2.0, std::sqrt(amplified));
  return carried * inflow.gain + kNoiseAsGain * noise + std::max(spikes, chance) * amplified * inflow.rms +
         (4.0 / 3 + chance) * own;
}

// The absolute error that remains however small the result is.
double error_floor(const Inflow& inflow, const Deviation& output, DataType type) {
  const double terms =
      static_cast<double>(inflow.count) / static_cast<double>(std::max<std::uint64_t>(output.count, 1));
  const double unit = std::min(kAccumulatorUnit, rounding_unit(type));
  return std::max(precision_of(type).floor, terms >= 2 ? unit * inflow.size * std::sqrt(terms) : 0);
}

}  // namespace

double rounding_unit(DataType type) {
  const auto parts = parts_of(type);
  if (!parts || is_integer(*parts->type->encoding)) return 0;
  const DataTypeRow& row = *parts->type;
  // The wide types are held to what two sound libraries differ by, with their own sums and approximations.
  if (row.bits > 32) return 0x1p-35;
  if (row.bits > 16) return 0x1p-18;
  if (!row.exponent_bits) return 0x1p-3;
  return std::ldexp(1.0, *row.exponent_bits - *row.bits);
}

bool is_narrow_integer(DataType type) {
  const auto parts = parts_of(type);
  return parts && is_integer(*parts->type->encoding) && parts->type->bits <= 8 && type != DataType::boolean;
}

Inflow Inflow::of(const Deviation& deviation) {
  // A few huge elements hide the error of all others from the root mean square, but not from the mean.
  return {.rms = std::max(deviation.rms, deviation.mean),
          .peak = deviation.peak,
          .gain = std::abs(deviation.gain),
          .size = deviation.size,
          .mean_size = deviation.mean_size,
          .top = deviation.top,
          .absolute_rms = deviation.absolute_rms,
          .count = deviation.count,
          .is_unbounded = deviation.is_gross()};
}

void Inflow::forget_sizes() {
  size = mean_size = top = absolute_rms = 0;
  count = 0;
}

void Inflow::merge(const Inflow& other) {
  for (double Inflow::*part : {&Inflow::rms, &Inflow::peak, &Inflow::gain, &Inflow::size, &Inflow::mean_size,
                               &Inflow::top, &Inflow::absolute_rms, &Inflow::unit}) {
    this->*part = std::max(this->*part, other.*part);
  }
  count = std::max(count, other.count);
  skipped = std::max(skipped, other.skipped);
  is_unbounded = is_unbounded || other.is_unbounded;
  is_quantised = is_quantised || other.is_quantised;
}

Jump float_jump(const Inflow& inflow, const Deviation& output, DataType type) {
  const double unit = std::max({rounding_unit(type), inflow.unit, inflow.is_quantised ? kQuantisedUnit : 0});
  const double floor = error_floor(inflow, output, type);
  const auto own = [&](double each) {
    return each * static_cast<double>(1 + inflow.skipped) + ratio(floor, output.size);
  };
  const Condition amplified = condition(inflow, output);

  const double allowed = kRmsLimit * (amplified.rms * inflow.rms + own(unit));
  if (inflow.is_unbounded) return {0, allowed};
  if (output.is_gross()) return {kCertainScore, allowed};
  if (output.absolute_max <= floor) return {0, allowed};
  if (output.size == 0 && inflow.rms == 0) return {kCertainScore, allowed};
  // A gain is in every element, so it is no larger than the mean error. Another order of a sum makes next to none.
  const double gain = std::min(std::abs(output.gain), output.mean);
  const double gain_unit = unit <= rounding_unit(DataType::float32) && output.count > 1 ? unit / 8 : unit;
  return {
      std::max({ratio(output.rms, allowed), ratio(output.mean, kMeanLimit * (amplified.mean * inflow.rms + own(unit))),
                ratio(output.peak, kPeakLimit * (amplified.peak * inflow.peak + own(unit))),
                ratio(gain, kGainLimit * explained_gain(inflow, output, amplified.rms, own(gain_unit)))}),
      allowed};
}

Jump quantised_jump(const Inflow& inflow, const Deviation& output) {
  const double amplified = std::max(1.0, condition(inflow, output).rms);
  const double carried = kRmsLimit * amplified * inflow.rms * output.size;
  const double carried_peak = kPeakLimit * amplified * inflow.peak * (output.top + output.size);
  const double allowed = ratio(std::sqrt(kTieShare) + carried, output.size);
  if (inflow.is_unbounded) return {0, allowed};
  if (output.is_gross()) return {kCertainScore, allowed};
  return {
      std::max(ratio(output.absolute_mean, kTieShare + carried), ratio(output.absolute_max, kTieSteps + carried_peak)),
      allowed};
}

}  // namespace datadump::analysis
