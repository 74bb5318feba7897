// Rules that find what the formula misses, that doubt its score, and that give an error its cause.
#pragma once

#include <cmath>

#include "runtime/analysis/dataflow/contents.hpp"
#include "runtime/analysis/measure/arguments.hpp"
#include "runtime/analysis/measure/error_profile.hpp"
#include "runtime/analysis/measure/pair_reader.hpp"
#include "runtime/analysis/measure/sensitivity.hpp"
#include "runtime/analysis/rules/cases.hpp"

namespace datadump::analysis::rules {

inline ScoreEffect certain_if(bool holds) { return holds ? ScoreEffect(Rescore{kCertainScore}) : std::nullopt; }
inline ScoreEffect sound_if(bool holds) { return holds ? ScoreEffect(Attribute{Cause::precision}) : std::nullopt; }

// Whether all that reached the operator is known, and is rounding.
inline bool has_clean_inputs(const ScoreCase& c) {
  return c.inputs.certainty == Certainty::measured && !c.inputs.is_tainted && !c.inputs.is_unbounded &&
         !c.inputs.is_quantised;
}

inline ScoreEffect nan_or_shape(const ScoreCase& c) { return certain_if(c.error.has_nan_or_other_shape()); }

inline ScoreEffect wrong_index(const ScoreCase& c) {
  return certain_if(c.content == Content::index && c.row.is_mismatch());
}

inline ScoreEffect golden_zeros(const ScoreCase& c) {
  return certain_if(c.content == Content::real && c.error.golden_rms == 0 && c.inputs.rms == 0 &&
                    c.error.absolute_max > c.allowance.floor);
}

// Late in a bfloat16 run, a wrong channel can have no more error than the rounding of the rest. Only its place tells.
inline ScoreEffect garbage(const ScoreCase& c) {
  if (c.score.value > 1 || c.content != Content::real || !has_clean_inputs(c) ||
      c.error.peak < std::max(kLeastGarbagePeak, kTimesTheRest * c.inputs.peak) ||
      c.error.absolute_max <= kTimesTheRest * precision_of(c.row.pair).floor)
    return {};
  const auto profile = profile_errors(c.row);
  const auto part = profile ? find_garbage(*profile) : std::nullopt;
  if (!part ||
      std::ranges::any_of(c.context.activations, [&](const Row* input) { return came_in(*part, *profile, *input); }))
    return {};
  return Rescore{part->score};
}

// The mean of |actual| - |expected| over the larger elements, in units in the last place.
struct Drift {
  double unit = 0;
  double threshold = 0;
  double sum = 0;
  std::uint64_t count = 0;

  void add(const Numbers& actual, const Numbers& expected) {
    std::vector<double> ours(actual.size());
    std::vector<double> theirs(expected.size());
    actual.decode(0, ours);
    expected.decode(0, theirs);
    for (std::size_t i = 0; i < ours.size(); ++i) {
      const double size = std::abs(theirs[i]);
      if (!(size > threshold && size < -kMildestMask && std::isfinite(ours[i]))) continue;
      sum += std::clamp((std::abs(ours[i]) - size) / std::ldexp(2 * unit, std::ilogb(size)), -2.0, 2.0);
      ++count;
    }
  }
  void merge(const Drift& other) {
    sum += other.sum;
    count += other.count;
  }
};

inline ScoreEffect truncation(const ScoreCase& c) {
  const double unit = rounding_unit(c.type);
  const bool may_show = unit > kFloat32Unit && c.error.count >= kFewestForDrift &&
                        static_cast<std::int64_t>(c.error.count) >= kFewestRowsForDrift * c.row.judgement.shape.back();
  if (c.score.value > 1 || !may_show || c.error.gain > -unit / 4) return {};
  // What a kernel rounds inside, a whole row may share.
  const double rows = static_cast<double>(c.error.count) / static_cast<double>(c.row.judgement.shape.back());
  const double chance = kChanceGain * (c.context.noise.rms - kTimesRounding * unit) / std::sqrt(rows);
  const double own = c.context.own_error ? -c.context.own_error->gain : 0;
  if (-c.error.gain <= std::max({c.context.noise.gain, own, chance})) return {};
  const auto reader = PairReader::open(c.row.pair);
  const auto drift = reader ? reader->pass(Drift{unit, c.error.golden_mean_abs}) : reader.error();
  const double score =
      drift ? -drift->sum / static_cast<double>(std::max(drift->count, kFewestForDrift / 4)) / kDriftLimit : 0;
  if (score <= 1) return {};
  return Rescore{score, "its values are rounded towards zero, not to the nearest"};
}

// A doubled learning rate moves a weight by far less than the error of its gradient, and yet by more than its own.
inline ScoreEffect other_argument(const ScoreCase& c) {
  if (c.content != Content::real || !c.context.first_input ||
      std::ranges::none_of(c.row.other_arguments, &OtherArgument::is_real))
    return {};
  return Rescore{
      std::max(c.score.value, ratio(c.error.rms, kRmsLimit * (c.context.first_input->rms + rounding_unit(c.type))))};
}

// The rows that an embedding looks up are those that training has moved.
inline ScoreEffect lookup(const ScoreCase& c) {
  const auto is_table = [&](const Row* input) {
    const Deviation& table = *input->judgement.deviation;
    return table.count > c.error.count && table.absolute_max >= c.error.absolute_max && !table.is_from_statistics;
  };
  if (c.score.value <= 1 || c.content != Content::real || c.error.has_nan_or_other_shape() ||
      c.context.activations.empty() || !is_table(c.context.activations[0]) ||
      !has_values_of(*c.row.pair.actual.tensor, *c.context.activations[0]->pair.actual.tensor))
    return {};
  return Rescore{0};
}

inline ScoreEffect one_of_many(const ScoreCase& c) {
  if (c.context.chance <= 1) return {};
  return Rescore{c.score.value / c.context.chance};
}

// As the weights of another expert are.
inline ScoreEffect after_other_choice(const ScoreCase& c) {
  if (!c.context.step.has_other_choice || !(c.context.is_other_part || have_other_names(c.row.pair))) return {};
  return Rescore{0};
}

inline ScoreEffect unbounded_input(const ScoreCase& c) {
  if (!c.inputs.is_unbounded) return {};
  return Rescore{0};
}

inline ScoreEffect estimated_inputs(const ScoreCase& c) {
  if (c.inputs.certainty == Certainty::measured || c.row.is_mismatch()) return {};
  return Rescore{c.inputs.certainty == Certainty::estimated ? c.score.value / kDoubt : 0};
}

inline ScoreEffect large_input_error(const ScoreCase& c) {
  if (c.content == Content::index || c.inputs.rms <= kLargestSmallError || c.error.has_nan_or_other_shape()) return {};
  return Rescore{c.score.value / kDoubt};
}

inline ScoreEffect hidden_rounding(const ScoreCase& c) {
  const bool follows_16_bits = c.context.step.has_narrowing || c.inputs.rms > kTimesRounding * kFloat32Unit;
  if (c.content == Content::index || !c.error.is_from_statistics || c.error.has_nan_or_other_shape() ||
      c.row.pair.actual.tensor->l2_norm || !follows_16_bits)
    return {};
  return Rescore{std::min(c.score.value / kDoubt, c.row.is_mismatch() ? kCertainScore : 1)};
}

inline ScoreEffect noisy_flips(const ScoreCase& c) {
  if (c.content == Content::real || c.inputs.unit == 0 || c.context.noisy_flips == 0 ||
      c.error.has_nan_or_other_shape())
    return {};
  const double allowed = kFlipsPerNoisyFlip * static_cast<double>(c.context.noisy_flips);
  return Rescore{std::min(c.score.value, static_cast<double>(c.row.judgement.outliers) / allowed)};
}

// A negative Inf is a mask, and has one meaning.
inline ScoreEffect undefined_nan(const ScoreCase& c) {
  const auto is_undefined = [](const store::Tensor* input) {
    const auto statistics = store::statistics_of(*input).value_or(std::nullopt);
    return statistics && statistics->nans + statistics->positive_infinities > 0;
  };
  if (c.error.misplaced == 0) return {};
  if (c.context.noise.misplaced > 0) return CannotJudge{"rounding alone can give it NaN or Inf"};
  if (std::ranges::none_of(c.context.reads, is_undefined)) return {};
  return CannotJudge{"its inputs hold NaN or Inf, which kernels treat differently"};
}

inline ScoreEffect over_the_limit(const ScoreCase& c) {
  if (c.score.value <= 1) return {};
  if (c.context.is_weight) return Attribute{Cause::weight};
  return Attribute{c.row.is(store::Role::output) || c.context.is_other_part ? Cause::made : Cause::input};
}

inline ScoreEffect overwritten(const ScoreCase& c) {
  if (!c.context.is_overwritten) return {};
  return Attribute{Cause::overwritten, kCertainScore};
}

inline ScoreEffect moved_threshold(const ScoreCase& c) {
  const auto& metrics = c.row.judgement.metrics;
  if (c.cause != Cause::made || !metrics || metrics->misplaced == 0 || c.error.has_nan) return {};
  const double flips = std::ceil(kFlipsPerError * c.inputs.rms * static_cast<double>(metrics->count));
  return sound_if(static_cast<double>(metrics->misplaced) <= flips && c.row.judgement.outliers == metrics->misplaced &&
                  std::min(metrics->actual.infinities, metrics->golden.infinities) >=
                      kMasksPerFlip * metrics->misplaced);
}

inline ScoreEffect cancelling_sum(const ScoreCase& c) {
  if (c.cause != Cause::made || c.content == Content::index || c.context.activations.size() != 1) return {};
  const Deviation& sum = c.error;
  const Deviation& terms = *c.context.activations[0]->judgement.deviation;
  if (sum.has_nan_or_other_shape() || sum.count == 0 || terms.count < 2 * sum.count) return {};
  const double growth = std::sqrt(static_cast<double>(terms.count) / static_cast<double>(sum.count));
  // One number may have several times its usual error by chance. No mean is larger than its terms, so this is a sum.
  if (sum.count == 1 && sum.golden_rms > terms.golden_rms &&
      sum.absolute_max <= kChanceGain * terms.absolute_rms * growth)
    return sound_if(true);
  return sound_if(terms.golden_rms * growth >= kLeastCancellation * sum.golden_rms &&
                  sum.absolute_rms <= kSteepestSlope * terms.absolute_rms * growth &&
                  sum.absolute_max <= kSteepestSlope * terms.absolute_max * growth &&
                  (sum.count <= kFewElements || 2 * sum.gain * sum.gain <= sum.rms * sum.rms));
}

inline ScoreEffect sensitive_result(const ScoreCase& c) {
  return sound_if(c.cause == Cause::made && c.content != Content::index &&
                  follows_element_by_element(c.row, c.context.activations, c.score.allowed));
}

inline bool has_wrong_indices(const ScoreCase& c) {
  return c.cause == Cause::made && c.content == Content::index && !c.error.has_nan_or_other_shape();
}

// A maximum, a sort or a pooling gives values, and then their indices.
inline const Row* values_beside_indices(const ScoreCase& c) {
  const Row& values = c.context.outputs.front();
  const bool fits = values.judgement.deviation && content_of(values) == Content::real &&
                    values.judgement.shape == c.row.judgement.shape;
  return fits ? &values : nullptr;
}

inline ScoreEffect tie(const ScoreCase& c) {
  if (!has_wrong_indices(c) || (c.inputs.is_tainted && c.inputs.rms == 0) ||
      !points_at_ties(c.row, values_beside_indices(c), c.context.activations))
    return {};
  return Attribute{Cause::precision, 0, !c.inputs.is_tainted};
}

// If the values agree, so do those at either index.
inline ScoreEffect near_tie(const ScoreCase& c) {
  if (!has_wrong_indices(c) || c.inputs.rms == 0) return {};
  const double share = static_cast<double>(c.row.judgement.outliers) / static_cast<double>(c.error.count);
  if (!c.error.is_from_statistics && share > kFlipsPerError * c.inputs.rms) return {};
  const Row* values = values_beside_indices(c);
  return Attribute{Cause::precision, 0, !c.inputs.is_tainted && values != nullptr && !values->is_mismatch()};
}

inline ScoreEffect run_again(const ScoreCase& c) {
  const auto score = c.row.rerun_score;
  if (score > 1) return Attribute{Cause::made, std::max(*score, c.score.value)};
  if (!score || c.cause != Cause::made) return {};
  return Attribute{Cause::precision, *score};
}

inline bool is_sound_mismatch(const ScoreCase& c) {
  return c.score.value <= 1 && c.row.is_mismatch() && !c.inputs.is_unbounded;
}

inline ScoreEffect own_rounding(const ScoreCase& c) {
  const bool is_quantiser =
      c.content == Content::quantised && !c.inputs.is_tainted && c.error.rms <= kQuantised.relative;
  const bool has_exact_inputs =
      c.content == Content::real && has_clean_inputs(c) && c.inputs.rms == 0 && !c.error.has_other_masks;
  if (!is_sound_mismatch(c) || !(is_quantiser || has_exact_inputs)) return {};
  return Attribute{.is_rounding = true};
}

inline ScoreEffect notable_growth(const ScoreCase& c) {
  return sound_if(is_sound_mismatch(c) && c.content == Content::real && !c.inputs.is_quantised &&
                  c.error.rms >= kNotableGrowth * (c.inputs.rms + rounding_unit(c.type)));
}

inline ScoreEffect given_or_random(const ScoreCase& c) {
  if (!c.cause || !(c.context.is_source || c.row.pair.actual.dump->is_call_of(CallKind::random))) return {};
  return Attribute{Cause::input};
}

}  // namespace datadump::analysis::rules
