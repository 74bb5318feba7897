// Every rule that can change a verdict, in the order in which they are asked. docs/rules.md is made from this.

#include <cstdlib>

#include <fmt/format.h>

#include "runtime/analysis/rules/allowance.hpp"
#include "runtime/analysis/rules/faults.hpp"
#include "runtime/analysis/rules/followed.hpp"
#include "runtime/analysis/rules/harm.hpp"
#include "runtime/analysis/rules/rules.hpp"
#include "runtime/analysis/rules/special_values.hpp"
#include "runtime/analysis/rules/verdicts.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {

std::span<const Rule> all_rules() {
  using namespace rules;
  constexpr unsigned kCompared = kOutput | kInput;
  constexpr unsigned kAll = kCompared | kRerun;
  // clang-format off
  static constexpr Rule kTable[] = {
      {"integers_against_fractions", integers_against_fractions, Stage::tolerance, kAll,
       "Narrow integers against fractions are quantised, with a scale that no dump records. They are not compared."},
      {"quantised_tensor", quantised_tensor, Stage::tolerance, kCompared,
       "What is made from quantised values gets their tolerance, unless both sides have the same."},
      {"coarser_source", coarser_source, Stage::tolerance, kCompared,
       "A tensor gets the tolerance of the coarsest type that it was made from, back to where the runs were identical."},
      {"lowered_tolerance", lowered_tolerance, Stage::tolerance, kOutput,
       "What a device may compute in TF32 or HF32 gets the tolerance of float16."},
      {"unrecorded_cast", unrecorded_cast, Stage::tolerance, kInput,
       "A float32 input without a producer, whose extremes are 16-bit values, gets that type's tolerance."},

      {"clamped_bound", clamped_bound, Stage::verdict, kAll,
       "The largest int64 and the largest int32 are equal: both mean the end of a slice."},
      {"underflowed_scalar", underflowed_scalar, Stage::verdict, kCompared,
       "A scalar that underflows, such as 1e-12 in float16, has no error."},
      {"vanishing_gradient", vanishing_gradient, Stage::verdict, kOutput,
       "A parameter's gradient that is zero but for rounding is measured against the largest of its module."},
      {"stray_elements", stray_elements, Stage::verdict, kCompared,
       "A result is not wrong if single elements stray and the whole is within half the tolerance."},

      {"unread_nan", unread_nan, Stage::inputs, kOutput,
       "If a buffer has a NaN and no output has one, the operator did not use that element."},
      {"collective", collective, Stage::inputs, kOutput,
       "A collective also reads other devices, so its input error is only an estimate."},
      {"hidden_inputs", hidden_inputs, Stage::inputs, kOutput,
       "A module or a backward call that msprobe dumped may read anything that the step has rounded."},
      {"unknown_inputs", unknown_inputs, Stage::inputs, kOutput,
       "Without dumped inputs or a graph, an operator may have read the worst tensor before it."},
      {"stretch", stretch, Stage::inputs, kOutput,
       "A stretch that the runs compute by different operators may round a few times, as the coarsest type inside does."},
      {"quantiser_step", quantiser_step, Stage::inputs, kOutput,
       "Where a stretch has quantised values inside, the levels that they use show how much was rounded off."},
      {"only_statistics", only_statistics, Stage::inputs, kOutput,
       "Statistics can agree where tensors do not, so the inputs may have the worst error seen so far."},

      {"coarser_input", coarser_input, Stage::allowance, kAll,
       "An operator may round as the coarsest of its inputs does."},
      {"lowered_unit", lowered_unit, Stage::allowance, kOutput | kRerun,
       "An operator that its device may compute in TF32 or HF32 may round as float16 does."},
      {"skipped_operators", skipped_operators, Stage::allowance, kOutput,
       "Each operator on the way that was not compared adds one rounding."},
      {"underflow", underflow, Stage::allowance, kAll,
       "An error below the smallest value of the type is none."},
      {"sum_order", sum_order, Stage::allowance, kOutput,
       "A sum may be off by the float32 rounding of its terms, however small it is."},
      {"arithmetic", arithmetic, Stage::allowance, kCompared,
       "An operator that computes, and does not only move or scale values, may pass on twice the error."},
      {"shrinking", shrinking, Stage::allowance, kOutput,
       "Where values shrink, as in a softmax, the error may grow by the root of that."},
      {"massive_activations", massive_activations, Stage::allowance, kCompared,
       "An operator that makes a few huge elements may amplify the error in proportion."},
      {"rounded_constant", rounded_constant, Stage::allowance, kAll,
       "In 16 bits, and in a scalar, a rounded constant may give a gain of one rounding."},
      {"gain_by_chance", gain_by_chance, Stage::allowance, kCompared,
       "Noise looks like a gain in part, and more so where few elements hold the tensor."},
      {"measured_noise", measured_noise, Stage::allowance, kRerun,
       "An operator that is run again may be off by four times its rounding, or the noise that was measured."},
      {"own_kernel", own_kernel, Stage::allowance, kRerun,
       "PyTorch's own kernel for the CPU may lose up to a tenth, as by a narrow sum, if it does so each time."},

      {"beyond_the_noise", beyond_the_noise, Stage::detection, kFollowed,
       "A tensor that the reference has followed may be off by about twice the noise that was measured at each element."},
      {"nan_or_shape", nan_or_shape, Stage::detection, kAll,
       "NaN or Inf on one side only, or another shape, is certain."},
      {"wrong_index", wrong_index, Stage::detection, kAll,
       "An index, a count or a flag that differs is certain."},
      {"golden_zeros", golden_zeros, Stage::detection, kAll,
       "Anything but zero is certain where the golden tensor is all zeros and the inputs agree."},
      {"other_argument", other_argument, Stage::detection, kOutput,
       "With another scale or epsilon, the output may have no more error than the first input explains."},
      {"garbage", garbage, Stage::detection, kOutput,
       "A channel or tail that has nothing in common with the golden values is a fault, unless it came in so."},
      {"truncation", truncation, Stage::detection, kRerun,
       "16-bit values that are rounded towards zero are a fault."},

      {"unbounded_input", unbounded_input, Stage::doubt, kOutput,
       "After an Inf or an index that differs, an output may have any error."},
      {"estimated_inputs", estimated_inputs, Stage::doubt, kCompared,
       "A tensor within the tolerance needs a clearer score if its input error is estimated, and has none if that is unknown."},
      {"large_input_error", large_input_error, Stage::doubt, kOutput,
       "Inputs that are far off may be amplified further than the formula assumes."},
      {"hidden_rounding", hidden_rounding, Stage::doubt, kOutput,
       "Statistics without a norm may have missed the 16-bit rounding of the inputs."},
      {"false_pair", false_pair, Stage::doubt, kFollowed,
       "A likeness is no fault unless the run goes on from that tensor as the reference would."},
      {"no_effect", no_effect, Stage::doubt, kFollowed,
       "A difference that the results do not show, as in padding or an overflow that tanh absorbs, is no fault."},
      {"quantisation_loss", quantisation_loss, Stage::doubt, kFollowed,
       "What is made from quantised values may be far off, though less than zeros would be. It is ranked, and not blamed."},
      {"lookup", lookup, Stage::doubt, kOutput,
       "Values that are taken from a larger table may be its worst, and no worse."},
      {"one_of_many", one_of_many, Stage::doubt, kOutput,
       "A score is divided by the highest that so many sound calls would reach, going by the operator's other layers and steps."},
      {"after_other_choice", after_other_choice, Stage::doubt, kInput,
       "After an index that differs, the program may read another weight or another slice."},
      {"noisy_flips", noisy_flips, Stage::doubt, kRerun,
       "Integers that depend on floats may differ a few times as often as they do with noise."},
      {"undefined_nan", undefined_nan, Stage::doubt, kRerun,
       "Other NaN or Inf cannot be judged if the inputs hold some, or if noise gives some too."},

      {"over_the_limit", over_the_limit, Stage::cause, kAll | kFollowed,
       "A score above 1 is a fault: `made` in an output, and `weight` or `input` in an input."},
      {"overwritten", overwritten, Stage::cause, kInput | kRerun,
       "An input that is not what its producer wrote was overwritten."},
      {"moved_threshold", moved_threshold, Stage::cause, kOutput,
       "A mask by a threshold may move for the few values that lie within their error of it."},
      {"cancelling_sum", cancelling_sum, Stage::cause, kOutput,
       "A sum keeps the absolute error of its terms, however far they cancel, and is sound."},
      {"sensitive_result", sensitive_result, Stage::cause, kOutput,
       "An error that follows the input's element by element, or lies where an input is about zero, is sound."},
      {"tie", tie, Stage::cause, kOutput,
       "Indices may differ if they point at values that are equal but for rounding."},
      {"near_tie", near_tie, Stage::cause, kOutput,
       "A share of the indices may differ that is in proportion to the error of the input."},
      {"run_again", run_again, Stage::cause, kOutput,
       "A suspect that was run again on the run's inputs, with the golden arguments, is as sound as that shows."},
      {"own_rounding", own_rounding, Stage::cause, kOutput,
       "A sound operator on exact inputs, or a sound quantiser, gives no wrong result."},
      {"notable_growth", notable_growth, Stage::cause, kOutput,
       "A sound operator that multiplies its error many times is where precision is lost."},
      {"given_or_random", given_or_random, Stage::cause, kOutput,
       "An operator that reads nothing, or draws random numbers, gives the runs different inputs."},

      {"error_drops", error_drops, Stage::healing, kOutput,
       "A fault ends where its error drops tenfold, to the level of rounding."},

      {"other_masks", other_masks, Stage::harm, kCompared,
       "Masks of different values, such as -1e4 and -Inf, are harmless unless they are the result."},
      {"rounding_in_a_result", rounding_in_a_result, Stage::harm, kCompared,
       "A tie is harmless if all the results that it reaches are within the tolerance."},
      {"reaches_nothing", reaches_nothing, Stage::harm, kCompared,
       "A difference that reaches no result is harmless, unless a kernel or a weight is wrong and a later operator swallows it."},
      {"unwritten_memory", unwritten_memory, Stage::harm, kInput,
       "What new memory holds before an operator fills it in is harmless."},
      {"undone", undone, Stage::harm, kCompared,
       "Another weight, argument or way to compute is harmless if a second difference undoes it."},
      {"permutation", permutation, Stage::harm, kOutput,
       "The same numbers in another order are harmless if the error ends."},
      {"cut_off", cut_off, Stage::harm, kOutput,
       "An error in a part that is cut off, as padding is, is harmless."},

      {"given_mask", given_mask, Stage::origin, kScanInput,
       "An input without a producer that has only -Inf or -65504, and zeros, is a mask."},
      {"beside_computed", beside_computed, Stage::origin, kScanInput,
       "Beside NaN or Inf that were computed, those of a buffer are not what an operator passes on."},
      {"added_mask", added_mask, Stage::origin, kScanOutput,
       "Negative special values are a mask if an input is one, such as -1e9 before a cast."},
      {"selected_mask", selected_mask, Stage::origin, kScanOutput,
       "Negative special values are a mask if they were selected by flags, or if the other values are an input's."},
      {"built_mask", built_mask, Stage::origin, kScanOutput,
       "Two values, of which one is zero, are a mask if they were made from nothing or from ones and zeros."},
      {"repeated_mask", repeated_mask, Stage::origin, kScanOutput,
       "-Inf is a mask if the same type of operator harmlessly masks as many elements elsewhere."},
      {"filled_buffer", filled_buffer, Stage::origin, kScanOutput,
       "NaN or Inf in a buffer that is being filled, such as a cache, is no result."},

      {"given_bound", given_bound, Stage::absorption, kScanInput | kScanOutput,
       "An infinite scalar that was given is a bound, as of a clip, unless it leaves only zeros."},
      {"tested_for_nan", tested_for_nan, Stage::absorption, kScanInput,
       "NaN or Inf that only give flags were tested for. -Inf may give any integers, as in an argmax."},
      {"unread_buffer", unread_buffer, Stage::absorption, kScanInput,
       "NaN or Inf without a producer were not read if the results are finite."},
      {"skipped_nan", skipped_nan, Stage::absorption, kScanInput,
       "A NaN that is skipped by flags, indices or a slice is harmless. A ReLU or a maximum swallows it."},
      {"finite_limit", finite_limit, Stage::absorption, kScanInput,
       "An Inf is harmless where the result has a limit, as 1 / (1 + Inf) has, unless it was summed, clamped or a divisor."},
  };
  // clang-format on
  return kTable;
}

Rules::Rules() {
  const char* listed = std::getenv("DATADUMP_RULES_OFF");
  for (const std::string_view id : split(listed != nullptr ? listed : "", ',')) {
    if (!trimmed(id).empty()) off_.emplace_back(trimmed(id));
  }
  for (const Rule& rule : all_rules()) {
    if (std::ranges::count(off_, rule.id) == 0) by_stage_[static_cast<std::size_t>(rule.stage)].push_back(&rule);
  }
}

void Rules::report(std::vector<std::string>& notes, std::vector<std::string>& errors) const {
  if (!off_.empty()) notes.push_back(fmt::format("DATADUMP_RULES_OFF switches off {}", fmt::join(off_, ", ")));
  for (const std::string& id : off_) {
    if (std::ranges::count(all_rules(), id, &Rule::id) == 0)
      errors.push_back(fmt::format("DATADUMP_RULES_OFF: there is no rule '{}'; datadump rules lists them", id));
  }
}

}  // namespace datadump::analysis
