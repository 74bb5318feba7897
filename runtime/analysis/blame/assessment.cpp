#include "runtime/analysis/blame/assessment.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/analysis/blame/amplification.hpp"
#include "runtime/analysis/blame/garbage.hpp"
#include "runtime/analysis/blame/ties.hpp"
#include "runtime/analysis/dataflow/contents.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {
namespace {

constexpr double kMarginOfEstimate = 3;
// An operator within its limits that still multiplies its error by this much is where precision is lost.
constexpr double kNotableGrowth = 8;
// A threshold moves the values that lie within their error of it. That is a share of about their relative error.
constexpr double kFlipsPerError = 10;
constexpr double kFewestLevels = 8;  // of a quantiser; fewer are flags or classes

// The coarser of the two sides'.
DataType type_of(const Row& row) {
  return std::max(row.pair.actual.tensor->data_type, row.pair.golden.tensor->data_type,
                  [](DataType a, DataType b) { return rounding_unit(a) < rounding_unit(b); });
}

bool is_mismatch(const Row& row) { return row.judgement.verdict == Verdict::mismatch; }

// Where the error that came in is not known for sure, a tensor within the tolerance needs a clearer jump.
double discounted(double score, Certainty certainty, const Row& row) {
  if (certainty == Certainty::measured || is_mismatch(row)) return score;
  return certainty == Certainty::estimated ? score / kMarginOfEstimate : 0;
}

// Extremes and a mean show 16-bit error only where it happens to move them, so a sound operator may seem to add it.
bool hides_input_error(const Row& output, const Intake& intake) {
  const Deviation& own = *output.judgement.deviation;
  return own.is_from_statistics && !own.is_gross() && !output.pair.actual.tensor->l2_norm &&
         (intake.follows_narrowing || intake.inflow.rms > kMarginOfEstimate * rounding_unit(DataType::float32));
}

// Both sides mask by a threshold, as a filter of logits does, and a few values lay within their error of it.
bool masks_near_a_threshold(const Row& output, const Inflow& inflow) {
  const auto& metrics = output.judgement.metrics;
  if (!metrics || metrics->misplaced == 0 || output.judgement.deviation->has_nan) return false;
  const double flips = std::ceil(kFlipsPerError * inflow.rms * static_cast<double>(metrics->count));
  return static_cast<double>(metrics->misplaced) <= flips && output.judgement.outliers == metrics->misplaced &&
         std::min(metrics->actual.infinities, metrics->golden.infinities) >= 8 * metrics->misplaced;
}

// A maximum, a sort or a pooling gives values, and then their indices.
const Row* values_beside(const Row& indices, const Intake& intake) {
  const Row* values = intake.first_output;
  const bool fits = values != nullptr && values->judgement.deviation && rounding_unit(type_of(*values)) > 0 &&
                    values->judgement.shape == indices.judgement.shape;
  return fits ? values : nullptr;
}

void assess_indices(const Row& output, const Intake& intake, Assessment& assessment) {
  if (intake.inflow.is_unbounded || !is_mismatch(output)) return;
  const Deviation& own = *output.judgement.deviation;
  const Row* values = values_beside(output, intake);
  const double share = static_cast<double>(output.judgement.outliers) / static_cast<double>(own.count);
  const bool are_ties = !own.is_gross() && points_at_ties(output, values, intake.inputs);
  const bool are_flips = !own.is_gross() && intake.inflow.rms > 0 &&
                         (are_ties || own.is_from_statistics || share <= kFlipsPerError * intake.inflow.rms);
  // If the values agree, so do those at either index.
  const bool values_agree = values != nullptr && values->judgement.verdict == Verdict::match;
  assessment.is_rounding = !intake.is_tainted && (are_ties || (are_flips && values_agree));
  assessment.cause = assessment.is_rounding || are_flips ? Cause::precision : Cause::made;
  assessment.score = assessment.cause == Cause::made ? kCertainScore : 0;
}

}  // namespace

Inflow outflow_of(const Row& row, bool is_quantised) {
  const Deviation& own = *row.judgement.deviation;
  Inflow outflow = Inflow::of(own);
  outflow.unit = rounding_unit(type_of(row));
  if (outflow.unit == 0 && !is_quantised) return {.is_unbounded = is_mismatch(row)};
  return outflow;
}

bool holds_quantised_values(const Row& output, const Intake& intake) {
  const DataType type = type_of(output);
  if (rounding_unit(type) > 0 || intake.is_source || intake.certainty == Certainty::unknown) return false;
  if (is_narrow_integer(type)) return output.judgement.deviation->top >= kFewestLevels && intake.inflow.size > 0;
  // The sums of a quantised product.
  return type == DataType::int32 && !intake.inputs.empty() && std::ranges::all_of(intake.inputs, [](const Row* input) {
           return is_narrow_integer(type_of(*input)) && !input->judgement.deviation->is_zero();
         });
}

Assessment assess_output(Row& output, std::size_t number, const Intake& intake) {
  const Deviation& own = *output.judgement.deviation;
  const Inflow& inflow = intake.inflow;
  Assessment assessment{.row = number,
                        .input_error = inflow.is_unbounded ? std::numeric_limits<double>::infinity() : inflow.rms,
                        .certainty = intake.certainty};
  const bool is_quantised = holds_quantised_values(output, intake);
  if (is_quantised || rounding_unit(type_of(output)) > 0) {
    Jump jump = is_quantised ? quantised_jump(inflow, own) : float_jump(inflow, own, type_of(output));
    const bool is_clean =
        intake.certainty == Certainty::measured && !intake.is_tainted && !inflow.is_unbounded && !inflow.is_quantised;
    if (jump.score <= 1 && is_clean && !is_quantised)
      jump.score = std::max(jump.score, garbage_score(output, inflow, intake.inputs));
    if (!inflow.is_unbounded) output.allowed_error = jump.allowed;
    assessment.score = discounted(jump.score, intake.certainty, output);
    if (inflow.rms > kLargestSmallError && !own.is_gross()) assessment.score /= kMarginOfEstimate;
    if (hides_input_error(output, intake)) {
      assessment.score /= kMarginOfEstimate;
      if (!is_mismatch(output)) assessment.score = std::min(assessment.score, 1.0);
    }
    const double rounding = inflow.rms + rounding_unit(type_of(output));
    if (assessment.score > 1) {
      const bool is_sound =
          masks_near_a_threshold(output, inflow) || amplifies_rounding(output, intake.inputs, jump.allowed);
      assessment.cause = is_sound ? Cause::precision : Cause::made;
    } else if (is_mismatch(output) && !inflow.is_unbounded) {
      assessment.is_rounding = is_quantised ? !intake.is_tainted && own.rms <= kQuantised.relative
                                            : is_clean && inflow.rms == 0 && !own.has_other_masks;
      if (!is_quantised && !inflow.is_quantised && own.rms >= kNotableGrowth * rounding)
        assessment.cause = Cause::precision;
    }
  } else {
    assess_indices(output, intake, assessment);
  }
  if ((intake.is_source || output.pair.actual.dump->is_call_of(CallKind::random)) && assessment.cause)
    assessment.cause = Cause::input;
  return assessment;
}

Assessment assess_outside_input(const Row& input, std::size_t number, const Inflow& usual, bool is_weight) {
  const Deviation& own = *input.judgement.deviation;
  Assessment assessment{.row = number, .certainty = is_weight ? Certainty::estimated : Certainty::unknown};
  const double score =
      rounding_unit(type_of(input)) > 0
          ? float_jump({.rms = usual.rms, .peak = usual.peak, .gain = usual.gain}, own, type_of(input)).score
          : (is_mismatch(input) ? kCertainScore : 0);
  assessment.score = discounted(score, assessment.certainty, input);
  if (assessment.score > 1) assessment.cause = is_weight ? Cause::weight : Cause::input;
  return assessment;
}

bool is_permutation(const Row& row, double rounding) {
  const Deviation& own = *row.judgement.deviation;
  const double change_of_norm = std::abs(own.gain + own.rms * own.rms / 2);
  if (change_of_norm > std::min(rounding, own.rms * own.rms / 20)) return false;
  const auto ours = store::statistics_of(*row.pair.actual.tensor);
  const auto theirs = store::statistics_of(*row.pair.golden.tensor);
  if (!ours || !*ours || !theirs || !*theirs) return false;
  const auto agree = [&](auto extreme) {
    return !(std::abs(real_of(**ours.*extreme) - real_of(**theirs.*extreme)) > kMarginOfEstimate * rounding * own.top);
  };
  return agree(&Statistics::min) && agree(&Statistics::max);
}

bool is_overwritten(const Row& input, const Row& source) {
  const store::Tensor& read = *input.pair.actual.tensor;
  const store::Tensor& written = *source.pair.actual.tensor;
  const auto& of_whole = source.judgement.deviation;
  // No part can differ more than the whole.
  if (!is_whole(read, written) && of_whole && !of_whole->is_from_statistics) return true;
  const auto of_read = store::statistics_of(read);
  const auto of_written = store::statistics_of(written);
  return of_read && *of_read && of_written && *of_written && contradicts(read, **of_read, written, **of_written);
}

}  // namespace datadump::analysis
