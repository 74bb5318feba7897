#include "runtime/analysis/blame/jump.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/tensor/tolerance.hpp"

namespace datadump::analysis {
namespace {

// How many times the explained error each part of an error may be.
constexpr double kRmsLimit = 3;
constexpr double kPeakLimit = 9;
constexpr double kGainLimit = 2;

// A tensor's crest is its largest magnitude over its root mean square.
constexpr double kPlainCrest = 15;  // above it, an operator may amplify in proportion
constexpr double kSpikyCrest = 50;  // so few elements hold the tensor that their noise looks like a gain

constexpr double kQuantisedUnit = 0.1;
constexpr double kAccumulatorUnit = 0x1p-21;  // kernels of every type sum in float32, each in its own order
constexpr double kTieShare = 0.2;             // a quantiser that rounds in another direction moves half of its values
constexpr double kTieSteps = 1.5;

double ratio(double part, double whole) { return part > 0 ? std::min(part / whole, kCertainScore) : 0; }

// How much a sound operator may amplify a relative error. It does so where values shrink, as in a softmax or a
// difference that cancels, and where it makes a few huge ones.
double condition(const Inflow& inflow, const Deviation& output) {
  return std::max({1.0, std::sqrt(ratio(inflow.size, output.size)), ratio(output.top, output.size) / kPlainCrest});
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
          .absolute_rms = deviation.absolute_rms,
          .count = deviation.count,
          .is_unbounded = deviation.is_gross()};
}

void Inflow::merge(const Inflow& other) {
  for (double Inflow::*part :
       {&Inflow::rms, &Inflow::peak, &Inflow::gain, &Inflow::size, &Inflow::absolute_rms, &Inflow::unit}) {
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
  const double own = unit * static_cast<double>(1 + inflow.skipped) + ratio(floor, output.size);
  const double amplified = condition(inflow, output);
  const double noise_as_gain = std::min(1.0, ratio(output.top, output.size) / kSpikyCrest) * inflow.rms;

  const double allowed = kRmsLimit * (amplified * inflow.rms + own);
  if (inflow.is_unbounded) return {0, allowed};
  if (output.is_gross()) return {kCertainScore, allowed};
  if (output.absolute_max <= floor) return {0, allowed};
  if (output.size == 0 && inflow.rms == 0) return {kCertainScore, allowed};
  return {std::max({ratio(output.rms, allowed), ratio(output.peak, kPeakLimit * (amplified * inflow.peak + own)),
                    ratio(std::abs(output.gain), kGainLimit * (amplified * (inflow.gain + noise_as_gain) + own))}),
          allowed};
}

Jump quantised_jump(const Inflow& inflow, const Deviation& output) {
  const double amplified = condition(inflow, output);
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
