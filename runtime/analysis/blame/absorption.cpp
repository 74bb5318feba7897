#include "runtime/analysis/blame/absorption.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/analysis/blame/jump.hpp"
#include "runtime/analysis/blame/mask_values.hpp"
#include "runtime/analysis/blame/masks.hpp"
#include "runtime/analysis/dataflow/contents.hpp"

namespace datadump::analysis {
namespace {

// A quotient that an Inf turns into 0 matters if it could have been this share of the largest result.
constexpr double kLostShare = 0.25;

bool is_real(const Checked& value) { return rounding_unit(value.tensor->data_type) > 0; }
bool holds_flags(const Checked& value) {
  return !is_real(value) && real_of(value.statistics->min) >= 0 && real_of(value.statistics->max) <= 1;
}

// By flags, indices or lengths.
bool selects(const CheckedOperator& op) { return !std::ranges::all_of(op.inputs, is_real); }

std::uint64_t non_finite_count(const Statistics& statistics) {
  return statistics.nans + statistics.negative_infinities + statistics.positive_infinities;
}

// Whether `part` can be a slice that leaves out the NaNs of `whole`. A maximum that skips them has fewer elements too,
// but keeps the largest.
bool is_finite_part(const Checked& part, const Checked& whole) {
  const Statistics& few = *part.statistics;
  const Statistics& all = *whole.statistics;
  const std::uint64_t finite = all.count - std::min(all.count, non_finite_count(all));
  return part.tensor->data_type == whole.tensor->data_type && real_of(few.min) >= real_of(all.min) &&
         (few.count == finite ? few.max == all.max && few.min == all.min
                              : few.count < finite && real_of(few.max) < real_of(all.max));
}

// Of the finite real tensors; 0 if there are none.
double largest_magnitude(const std::vector<Checked>& values) {
  double largest = 0;
  for (const Checked& each : values) {
    if (is_real(each) && !each.is_special()) largest = std::max(largest, magnitude_of(*each.statistics));
  }
  return largest;
}

}  // namespace

bool Checked::is_only_negative() const {
  const double max = real_of(statistics->max);
  const bool has_high = statistics->positive_infinities > 0 || (!statistics->max && !tensor->counts_known) ||
                        (is_non_finite() ? max >= precision_of(tensor->data_type).largest : max > kLargestScore);
  return is_special() && !has_nan(*statistics) && !has_high;
}

bool looks_like_mask(const Checked& value) {
  const double max = real_of(value.statistics->max);
  return value.may_be_mask() && value.statistics->max && (max == 0 || max <= kMildestMask);
}

bool was_masked_by(const CheckedOperator& op, const Checked& output) {
  if (!output.may_be_mask()) return false;
  const auto is_cause = [&](const Checked& input) {
    const Statistics& given = *input.statistics;
    const bool keeps_values = given.count == output.statistics->count && given.max == output.statistics->max &&
                              real_of(given.max) != 0 && magnitude_of(given) <= kLargestScore;
    const bool is_finite_mask = real_of(given.min) <= kCertainMask && real_of(given.max) <= kLargestScore;
    return holds_flags(input) || keeps_values || is_finite_mask;
  };
  // A mask is built from ones and zeros, or from nothing. Small values times a large factor give more than two values.
  const bool is_built = looks_like_mask(output) && largest_magnitude(op.inputs) <= 1 &&
                        (op.inputs.empty() || (real_of(output.statistics->max) == 0 &&
                                               may_have_two_values(*output.tensor, *output.statistics)));
  return is_built || std::ranges::any_of(op.inputs, is_cause);
}

bool fills(const CheckedOperator& op, const Checked& input, const Checked& output, bool is_in_place) {
  if (input.statistics->count != output.statistics->count || op.inputs.size() < 2) return false;
  const std::uint64_t left = non_finite_count(*output.statistics);
  return is_in_place ? selects(op) && left < output.statistics->count : left < non_finite_count(*input.statistics);
}

bool is_given_scalar(const Checked& value, const History& history) {
  return history.is_from_outside && value.statistics->count == 1 && !has_nan(*value.statistics);
}

bool absorbs(const CheckedOperator& op, const Checked& input, const History& history) {
  if (history.is_mask) return true;
  // A bound, as of a clip. As a divisor it would leave only zeros.
  if (is_given_scalar(input, history) && largest_magnitude(op.outputs) > 0) return true;
  if (!input.is_non_finite() || op.outputs.empty()) return false;
  // Integers have no NaN to show. Flags are a test for it, which is what a guard does.
  if (std::ranges::none_of(op.outputs, is_real)) {
    return input.is_only_negative() || std::ranges::all_of(op.outputs, [](const Checked& output) {
             return output.tensor->data_type == DataType::boolean;
           });
  }
  if (has_nan(*input.statistics)) {  // arithmetic would have passed it on, but a maximum or a clamp may swallow it
    const auto is_part = [&](const Checked& output) { return is_finite_part(output, input); };
    return history.is_from_outside || selects(op) || std::ranges::all_of(op.outputs, is_part);
  }
  const auto is_smaller = [&](const Checked& output) { return output.statistics->count < input.statistics->count; };
  if (history.is_from_outside && (selects(op) || std::ranges::all_of(op.outputs, is_smaller))) return true;

  // It overflowed. That is harmless where the result has a limit, such as exp(-Inf), tanh(Inf) or 1 / (1 + Inf).
  const double limit = precision_of(input.tensor->data_type).largest;
  const double numerator = largest_magnitude(op.inputs);
  const double result = largest_magnitude(op.outputs);
  if (input.is_only_negative() && numerator == 0) return true;
  const bool is_spread = std::ranges::any_of(
      op.outputs, [&](const Checked& output) { return output.statistics->count > input.statistics->count; });
  const bool is_clamped =
      result > std::max(numerator, std::sqrt(limit)) || std::ranges::any_of(op.outputs, &Checked::is_special);
  const bool loses_quotient = std::max(numerator, 1.0) / std::sqrt(limit) >= kLostShare * result;
  return !history.was_reduced && !is_spread && !is_clamped && !loses_quotient;
}

}  // namespace datadump::analysis
