#include "runtime/analysis/rules/score.hpp"

#include <cmath>

namespace datadump::analysis {
namespace {

Score highest_of(std::initializer_list<double> scores, double allowed) {
  double excess = 1;
  for (const double each : scores) excess *= std::max(each, 1.0);
  return {std::max(scores), allowed, excess};
}

Score score_of_reals(const Deviation& error, const ErrorBound& inputs, const Allowance& terms) {
  const auto own = [&](double unit) { return unit * terms.roundings + ratio(terms.floor, error.golden_rms); };
  const double rms = std::max(terms.rms, kRmsLimit * (terms.rms_condition * inputs.rms + own(terms.unit)));
  if (error.absolute_max <= terms.floor) return {0, rms};
  const double mean = std::max(terms.mean, kMeanLimit * (terms.mean_condition * inputs.rms + own(terms.unit)));
  const double peak = std::max(terms.peak, kPeakLimit * (terms.peak_condition * inputs.peak + own(terms.unit)));
  const double noise = std::sqrt(std::max(0.0, error.rms * error.rms - error.gain * error.gain));
  const double gain =
      std::max(terms.gain, kGainLimit * (terms.gain_condition * inputs.gain + terms.noise_as_gain * noise +
                                         terms.inputs_as_gain * terms.rms_condition * inputs.rms +
                                         (4.0 / 3 + terms.chance) * own(terms.roundings_as_gain * terms.unit)));
  return highest_of({ratio(error.rms, rms), ratio(error.mean, mean), ratio(error.peak, peak),
                     ratio(std::abs(error.gain), terms.gain_factor * gain)},
                    rms);
}

// They may be a step off where a value lay on or near a tie.
Score score_of_steps(const Deviation& error, const ErrorBound& inputs, const Allowance& terms) {
  const double condition = std::max(1.0, terms.rms_condition);
  const double carried = kRmsLimit * condition * inputs.rms * error.golden_rms;
  const double carried_peak = kPeakLimit * condition * inputs.peak * (error.golden_max_abs + error.golden_rms);
  return highest_of(
      {ratio(error.absolute_mean, kTieShare + carried), ratio(error.absolute_max, kTieSteps + carried_peak)},
      ratio(std::sqrt(kTieShare) + carried, error.golden_rms));
}

}  // namespace

ErrorBound ErrorBound::of(const Row& row, Content content) {
  if (content == Content::index) return {.is_unbounded = row.is_mismatch()};
  const Deviation& own = *row.judgement.deviation;
  // A few huge elements hide the error of all others from the root mean square, but not from the mean.
  const double rms = std::max(own.rms, own.mean);
  return {.rms = rms,
          .peak = own.peak,
          .gain = std::abs(own.gain),
          .golden_rms = own.golden_rms,
          .golden_mean_abs = own.golden_mean_abs,
          .golden_max_abs = own.golden_max_abs,
          .absolute_rms = own.absolute_rms,
          .count = own.count,
          .unit = rounding_unit(coarser_type(row)),
          .explained = rms,
          .is_unbounded = own.has_nan_or_other_shape()};
}

ErrorBound ErrorBound::without_sizes() const {
  ErrorBound rest = *this;
  rest.golden_rms = rest.golden_mean_abs = rest.golden_max_abs = rest.absolute_rms = 0;
  rest.count = 0;
  return rest;
}

ErrorBound ErrorBound::merged(const ErrorBound& other) const {
  using B = ErrorBound;
  ErrorBound all = *this;
  const auto raise = [&](auto... parts) { ((all.*parts = std::max(all.*parts, other.*parts)), ...); };
  raise(&B::rms, &B::peak, &B::gain, &B::golden_rms, &B::golden_mean_abs, &B::golden_max_abs, &B::absolute_rms,
        &B::count, &B::unit, &B::explained, &B::skipped, &B::is_unbounded, &B::is_quantised, &B::is_tainted);
  return all;
}

Allowance Allowance::least(DataType type) {
  return {kMovingCondition, kMovingCondition, kMovingCondition, 1, rounding_unit(type), 1, 0, kSumOrderGain};
}

void Allowance::widen(const Allowance& other) {
  using A = Allowance;
  for (double A::*term : {&A::rms_condition, &A::mean_condition, &A::peak_condition, &A::gain_condition, &A::unit,
                          &A::roundings, &A::floor, &A::roundings_as_gain, &A::chance, &A::inputs_as_gain,
                          &A::noise_as_gain, &A::gain_factor, &A::rms, &A::mean, &A::peak, &A::gain})
    this->*term = std::max(this->*term, other.*term);
}

Score score_of(const Deviation& error, Content content, const ErrorBound& inputs, const Allowance& allowance) {
  if (content == Content::index) return {};
  return (content == Content::real ? score_of_reals : score_of_steps)(error, inputs, allowance);
}

}  // namespace datadump::analysis
