// Rules for what a tensor may be off by: the error that reached its operator, and what a sound operator does to that.
#pragma once

#include <cmath>

#include "runtime/analysis/dataflow/collectives.hpp"
#include "runtime/analysis/pairing/likeness.hpp"
#include "runtime/analysis/rules/cases.hpp"

namespace datadump::analysis::rules {

inline bool any_output_is(const ScoreCase& c, bool (*holds)(const Deviation&)) {
  return std::ranges::any_of(
      c.context.outputs, [&](const Row& row) { return row.judgement.deviation && holds(*row.judgement.deviation); });
}

inline Assume estimated(ErrorBound inputs) {
  inputs.certainty = Certainty::estimated;
  return {inputs};
}

inline ScoreEffect unread_nan(const ScoreCase& c) {
  const auto is_otherwise_unbounded = [](const InputEdge& edge) {
    return edge.error->is_unbounded && (!edge.has_nan || edge.is_computed);
  };
  if (!c.inputs.is_unbounded || std::ranges::any_of(c.context.edges, is_otherwise_unbounded) ||
      any_output_is(c, [](const Deviation& each) { return each.has_nan_or_other_shape(); }))
    return {};
  Assume bounded{c.inputs};
  bounded.inputs.is_unbounded = false;
  return bounded;
}

inline ScoreEffect collective(const ScoreCase& c) {
  if (c.inputs.certainty != Certainty::measured || c.error.is_zero() || !is_collective(c.row.pair.actual.dump->op_type))
    return {};
  return estimated(c.inputs);
}

inline ScoreEffect hidden_inputs(const ScoreCase& c) {
  if (!c.row.pair.actual.dump->has_hidden_inputs) return {};
  ErrorBound usual = c.context.step.usual.only_relative();
  usual.explained = usual.rms;
  return estimated(c.inputs.merged(usual));
}

inline ScoreEffect unknown_inputs(const ScoreCase& c) {
  const auto& worst = c.context.step.worst;
  if (!worst || c.context.edges.empty() || !c.context.edges[0].is_guess) return {};
  ErrorBound any = worst->only_relative();
  any.is_unbounded = worst->is_unbounded;
  return estimated(c.inputs.merged(any));
}

inline ScoreEffect stretch(const ScoreCase& c) {
  const Stretch* whole = c.row.pair.stretch;
  if (whole == nullptr) return {};
  Assume assumed{c.inputs};
  if (c.inputs.certainty == Certainty::estimated && !c.context.activations.empty())
    assumed.inputs.certainty = Certainty::measured;
  assumed.inputs.skipped = whole->is_quantised ? 0 : std::max<std::size_t>(1, std::lround(std::sqrt(whole->length)));
  assumed.inputs.unit = std::max(c.inputs.unit, rounding_unit(whole->coarsest));
  assumed.inputs.is_quantised |= whole->is_quantised;
  return assumed;
}

// To round to integers adds an error of 1 / sqrt(12), whatever their scale.
inline ScoreEffect quantiser_step(const ScoreCase& c) {
  if (c.row.pair.stretch == nullptr || c.row.pair.stretch->levels.empty()) return {};
  Assume assumed{c.inputs};
  for (const store::Tensor* levels : c.row.pair.stretch->levels) {
    const double unit = kStepMargin / std::sqrt(12) / spread_of(*levels).value_or(0);
    if (!(unit < kQuantisedUnit)) return {};
    assumed.inputs.unit = std::max(assumed.inputs.unit, unit);
  }
  assumed.inputs.is_quantised = false;
  return assumed;
}

inline ScoreEffect only_statistics(const ScoreCase& c) {
  if (!c.context.step.worst || !any_output_is(c, [](const Deviation& each) { return each.is_from_statistics; }))
    return {};
  return Assume{c.inputs.merged(c.context.step.worst->only_relative())};
}

inline ScoreEffect coarser_input(const ScoreCase& c) {
  return Widen{.unit = std::max(c.inputs.unit, c.inputs.is_quantised ? kQuantisedUnit : 0)};
}

inline ScoreEffect lowered_unit(const ScoreCase& c) {
  if (!is_lowered(c.row)) return {};
  return Widen{.unit = rounding_unit(DataType::float16)};
}

inline ScoreEffect skipped_operators(const ScoreCase& c) {
  return Widen{.roundings = static_cast<double>(1 + c.inputs.skipped)};
}

inline ScoreEffect underflow(const ScoreCase& c) { return Widen{.floor = precision_of(c.type).floor}; }

inline ScoreEffect sum_order(const ScoreCase& c) {
  const double terms = static_cast<double>(c.inputs.count) / std::max(1.0, static_cast<double>(c.error.count));
  if (terms < 2) return {};
  return Widen{.floor = std::min(kAccumulatorUnit, rounding_unit(c.type)) * c.inputs.golden_rms * std::sqrt(terms)};
}

inline double crest_of(const auto& tensor) { return ratio(tensor.golden_max_abs, tensor.golden_rms); }

// Moving values, or scaling them by one factor, leaves the crest exactly as it was.
inline bool only_moves_values(const ScoreCase& c) {
  return c.error.count == c.inputs.count && c.error.count >= kFewestForCrest && !c.error.is_from_statistics &&
         c.inputs.skipped == 0 && std::abs(ratio(crest_of(c.error), crest_of(c.inputs)) - 1) < kSameCrest;
}

inline ScoreEffect arithmetic(const ScoreCase& c) {
  if (only_moves_values(c)) return {};
  return Widen{.rms_condition = 1, .mean_condition = 1, .peak_condition = 1, .gain_condition = 2};
}

inline ScoreEffect shrinking(const ScoreCase& c) {
  if (only_moves_values(c)) return {};
  const double factor = std::sqrt(ratio(c.inputs.golden_rms, c.error.golden_rms));
  return Widen{.rms_condition = factor,
               .mean_condition = std::sqrt(ratio(c.inputs.golden_mean_abs, c.error.golden_mean_abs)),
               .peak_condition = factor};
}

inline ScoreEffect massive_activations(const ScoreCase& c) {
  if (only_moves_values(c)) return {};
  const double crest = crest_of(c.error);
  return Widen{.rms_condition = crest / std::max(kPlainCrest, crest_of(c.inputs)),
               .peak_condition = crest / kPlainPeakCrest};
}

inline ScoreEffect rounded_constant(const ScoreCase& c) {
  if (c.allowance.unit <= kFloat32Unit && c.error.count > 1) return {};
  return Widen{.roundings_as_gain = 1};
}

// A true gain is in every element, so it is no larger than the mean error.
inline ScoreEffect gain_by_chance(const ScoreCase& c) {
  const double chance = std::min(2.0, kChanceGain / std::sqrt(static_cast<double>(c.error.count)));
  const double spikes = std::min(1.0, std::pow(crest_of(c.error) / kSpikyCrest, 2));
  return Widen{.gain_condition = std::sqrt(c.allowance.rms_condition),
               .chance = chance,
               .inputs_as_gain = std::max(spikes, chance),
               .noise_as_gain = kNoiseAsGain,
               .gain_factor = ratio(std::abs(c.error.gain), c.error.mean)};
}

inline Widen for_noise(const ScoreCase& c, const Deviation& noise) {
  const double floor = c.error.golden_rms > 0 ? c.allowance.floor / c.error.golden_rms : 0;
  const double rms = kRerunRmsLimit * std::max(c.allowance.unit + floor, noise.rms);
  // The rounding of an element that holds much of the tensor is a gain.
  const auto count = static_cast<double>(c.error.count);
  const double chance = std::min(1.0, std::max(kChanceGain / std::sqrt(count), std::pow(crest_of(c.error), 2) / count));
  return Widen{
      .rms = rms,
      .mean = HUGE_VAL,
      .peak = kRerunPeakLimit * std::max(c.allowance.unit + floor, noise.peak),
      .gain = kRerunGainLimit * std::max(c.allowance.roundings_as_gain * c.allowance.unit + floor, noise.gain) +
              chance * rms / 2};
}

inline ScoreEffect measured_noise(const ScoreCase& c) { return for_noise(c, c.context.noise); }

inline ScoreEffect own_kernel(const ScoreCase& c) {
  const std::optional<Deviation>& own = c.context.own_error;
  if (!own || (own->golden_rms > 0 ? own->rms : own->absolute_max) > kFarOff) return {};
  return own->golden_rms > 0 ? for_noise(c, *own) : Widen{.floor = own->absolute_max};  // zeros have no scale
}

}  // namespace datadump::analysis::rules
