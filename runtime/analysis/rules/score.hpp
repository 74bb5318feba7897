// How much more error a tensor has than its inputs and its rounding explain. docs/diagnosis.md gives the formula.
#pragma once

#include <algorithm>

#include "runtime/analysis/measure/facts.hpp"
#include "runtime/analysis/rules/limits.hpp"

namespace datadump::analysis {

inline double ratio(double part, double whole) { return part > 0 ? std::min(part / whole, kCertainScore) : 0; }

// The error that a tensor passes on. For an operator it is the worst of its inputs, in each respect.
struct ErrorBound {
  double rms = 0, peak = 0, gain = 0;
  // These are of activations. A weight's say nothing of how values grow or shrink.
  double golden_rms = 0, golden_mean_abs = 0, golden_max_abs = 0, absolute_rms = 0;
  std::uint64_t count = 0;

  double unit = 0;            // of the coarsest type
  double explained = 0;       // the part of `rms` that rounding explains
  std::size_t skipped = 0;    // operators on the way whose error is not known
  bool is_unbounded = false;  // an Inf or an index differs, which can cause any error
  bool is_quantised = false;  // values were quantised, with a step that no dump records
  bool is_tainted = false;    // it stems from an error that has a Cause
  // Merging keeps these two.
  Certainty certainty = Certainty::measured;
  std::size_t origin = 0;  // if it is tainted: the row with that Cause

  static ErrorBound of(const Row& row, Content content);
  [[nodiscard]] ErrorBound only_relative() const { return {rms, peak, gain}; }
  [[nodiscard]] ErrorBound without_sizes() const;
  [[nodiscard]] ErrorBound merged(const ErrorBound& other) const;
};

// The terms of the formula. A rule gives those that it has reason to raise.
struct Allowance {
  // How much the operator may amplify each measure of its inputs' error.
  double rms_condition = 0, mean_condition = 0, peak_condition = 0, gain_condition = 0;
  double unit = 0, roundings = 0;
  double floor = 0;  // absolute
  // What may line up with the tensor as a gain: in roundings, and in shares of its inputs' error and of its own.
  double roundings_as_gain = 0, chance = 0, inputs_as_gain = 0, noise_as_gain = 0;
  double gain_factor = 1;                        // of all that
  double rms = 0, mean = 0, peak = 0, gain = 0;  // allowed whatever the formula says

  // For an operator that only moves values of this type.
  static Allowance least(DataType type);
  void widen(const Allowance& other);
};

struct Score {
  double value = 0;    // above 1, the error is more than a sound operator adds
  double allowed = 0;  // the relative rms error that would score 1
  double excess = 0;   // the product of all measures' scores above 1: it shows a change in any that counts
};

// Of the finite elements. An index scores 0: that one is wrong is for a rule to say.
Score score_of(const Deviation& error, Content content, const ErrorBound& inputs, const Allowance& allowance);

}  // namespace datadump::analysis
