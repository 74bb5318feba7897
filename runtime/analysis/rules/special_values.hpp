// Rules of a scan: what statistics alone can say of NaN, Inf and float16's limit.
#pragma once

#include <cmath>

#include "runtime/analysis/measure/masks.hpp"
#include "runtime/analysis/rules/cases.hpp"

namespace datadump::analysis::rules {

template <class Effect>
ValueEffect only_if(bool holds) {
  return holds ? ValueEffect(Effect()) : std::nullopt;
}

inline bool is_real(const Value& value) { return rounding_unit(value.tensor->data_type) > 0; }
// By flags, indices or lengths.
inline bool selects(const ValueCase& c) { return !std::ranges::all_of(c.inputs, is_real); }

inline std::uint64_t non_finite_count(const Value& value) {
  return value.statistics->nans + value.statistics->negative_infinities + value.statistics->positive_infinities;
}

// Of the finite real tensors; 0 if there are none.
inline double largest_magnitude(std::span<const Value> values) {
  double largest = 0;
  for (const Value& each : values) {
    if (is_real(each) && !each.is_special()) largest = std::max(largest, magnitude_of(*each.statistics));
  }
  return largest;
}

inline bool has_only_masks_and_zeros(const Value& value) {
  const double max = real_of(value.statistics->max);
  return value.may_be_mask() && value.statistics->max && (max == 0 || max <= kMildestMask);
}

// Of an output that may be a mask, and has inherited nothing else.
inline bool may_be_new_mask(const ValueCase& c) {
  return c.value.may_be_mask() && !(c.value.is_non_finite() && std::ranges::any_of(c.inputs, &Value::passes));
}

inline ValueEffect given_mask(const ValueCase& c) {
  return only_if<Mask>(c.value.is_from_outside && has_only_masks_and_zeros(c.value));
}

inline ValueEffect beside_computed(const ValueCase& c) {
  const auto is_computed = [](const Value& each) {
    return each.is_non_finite() && !each.is_mask && !each.is_from_outside;
  };
  return only_if<Unused>(c.value.is_from_outside && std::ranges::any_of(c.inputs, is_computed));
}

inline ValueEffect added_mask(const ValueCase& c) {
  const auto is_mask = [](const Value& input) {
    return input.is_mask ||
           (real_of(input.statistics->min) <= kCertainMask && real_of(input.statistics->max) <= kLargestScore);
  };
  return only_if<Mask>(may_be_new_mask(c) && std::ranges::any_of(c.inputs, is_mask));
}

inline ValueEffect selected_mask(const ValueCase& c) {
  const auto tells = [&](const Value& input) {
    const Statistics& given = *input.statistics;
    const bool holds_flags = !is_real(input) && real_of(given.min) >= 0 && real_of(given.max) <= 1;
    return holds_flags || (given.count == c.value.statistics->count && given.max == c.value.statistics->max &&
                           real_of(given.max) != 0 && magnitude_of(given) <= kLargestScore);
  };
  return only_if<Mask>(may_be_new_mask(c) && std::ranges::any_of(c.inputs, tells));
}

// Small values times a large factor give more than two values.
inline ValueEffect built_mask(const ValueCase& c) {
  const Statistics& own = *c.value.statistics;
  return only_if<Mask>(may_be_new_mask(c) && has_only_masks_and_zeros(c.value) && largest_magnitude(c.inputs) <= 1 &&
                       (c.inputs.empty() || (real_of(own.max) == 0 && may_have_two_values(*c.value.tensor, own))));
}

inline ValueEffect repeated_mask(const ValueCase& c) {
  return only_if<Mask>(c.value.may_be_mask() && c.is_like_a_harmless_mask);
}

inline ValueEffect filled_buffer(const ValueCase& c) {
  const auto is_filled = [&](const Value& input) {
    if (!input.passes || !input.is_from_outside || input.statistics->count != c.value.statistics->count) return false;
    const std::uint64_t left = non_finite_count(c.value);
    return input.is_unknown ? selects(c) && left < c.value.statistics->count : left < non_finite_count(input);
  };
  return only_if<Unused>(c.value.is_non_finite() && c.inputs.size() > 1 && std::ranges::any_of(c.inputs, is_filled));
}

// As a divisor it would leave only zeros. An output is asked about only if it is finite, and its readers then decide.
inline ValueEffect given_bound(const ValueCase& c) {
  const bool is_bound = c.value.is_from_outside && c.value.statistics->count == 1 && !has_nan(*c.value.statistics);
  return only_if<Harmless>(is_bound && (c.inputs.empty() || largest_magnitude(c.outputs) > 0));
}

inline ValueEffect tested_for_nan(const ValueCase& c) {
  const auto holds_flags = [](const Value& output) { return output.tensor->data_type == DataType::boolean; };
  return only_if<Harmless>(c.value.is_non_finite() && !c.outputs.empty() && std::ranges::none_of(c.outputs, is_real) &&
                           (c.value.is_only_negative() || std::ranges::all_of(c.outputs, holds_flags)));
}

inline bool becomes_real(const ValueCase& c) {
  return c.value.is_non_finite() && std::ranges::any_of(c.outputs, is_real);
}

inline ValueEffect unread_buffer(const ValueCase& c) {
  const auto is_smaller = [&](const Value& output) { return output.statistics->count < c.value.statistics->count; };
  return only_if<Harmless>(becomes_real(c) && c.value.is_from_outside &&
                           (has_nan(*c.value.statistics) || selects(c) || std::ranges::all_of(c.outputs, is_smaller)));
}

// A maximum that skips NaN has fewer elements too, but keeps the largest.
inline ValueEffect skipped_nan(const ValueCase& c) {
  const Statistics& all = *c.value.statistics;
  const std::uint64_t finite = all.count - std::min(all.count, non_finite_count(c.value));
  const auto is_finite_slice = [&](const Value& output) {
    const Statistics& few = *output.statistics;
    return output.tensor->data_type == c.value.tensor->data_type && real_of(few.min) >= real_of(all.min) &&
           (few.count == finite ? few.max == all.max && few.min == all.min
                                : few.count < finite && real_of(few.max) < real_of(all.max));
  };
  return only_if<Harmless>(becomes_real(c) && has_nan(all) &&
                           (selects(c) || std::ranges::all_of(c.outputs, is_finite_slice)));
}

inline ValueEffect finite_limit(const ValueCase& c) {
  if (!becomes_real(c) || has_nan(*c.value.statistics)) return {};
  const double root = std::sqrt(precision_of(c.value.tensor->data_type).largest);
  const double numerator = largest_magnitude(c.inputs);
  const double result = largest_magnitude(c.outputs);
  if (c.value.is_only_negative() && numerator == 0) return Harmless();
  const auto is_larger = [&](const Value& output) { return output.statistics->count > c.value.statistics->count; };
  const bool is_clamped = result > std::max(numerator, root) || std::ranges::any_of(c.outputs, &Value::is_special);
  const bool loses_quotient = std::max(numerator, 1.0) / root >= kLostShare * result;
  return only_if<Harmless>(!c.value.was_reduced && std::ranges::none_of(c.outputs, is_larger) && !is_clamped &&
                           !loses_quotient);
}

}  // namespace datadump::analysis::rules
