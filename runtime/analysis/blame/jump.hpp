// How much more error an operator's output has than its inputs and its own rounding explain.
// docs/diagnosis.md gives the formula and the reasons for it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/analysis/blame/deviation.hpp"
#include "schema/tensor_types.hpp"

namespace datadump::analysis {

// The score of what no rounding explains: a NaN, another shape, a wrong index.
inline constexpr double kCertainScore = 1e6;

// Up to this relative error an operator responds about linearly, which the limits assume.
inline constexpr double kLargestSmallError = 0.25;

// The relative error that one sound operator may add in this type. 0 for integers.
double rounding_unit(DataType type);

// Integers of up to 8 bits, which is how quantised values are stored.
bool is_narrow_integer(DataType type);

// The error that reaches an operator: the worst of its inputs, in each respect.
struct Inflow {
  double rms = 0, peak = 0, gain = 0;
  // These are of activations. A weight's say nothing of how values grow or shrink.
  double size = 0, mean_size = 0, top = 0;
  double absolute_rms = 0;
  std::uint64_t count = 0;

  double unit = 0;            // of the coarsest type
  std::size_t skipped = 0;    // operators on the way whose error is not known
  bool is_unbounded = false;  // an Inf or an index differs, which can cause any error
  bool is_quantised = false;  // values were quantised, with a step that no dump records

  static Inflow of(const Deviation& deviation);
  void forget_sizes();
  void merge(const Inflow& other);
};

struct Jump {
  double score = 0;    // above 1, the error is more than a sound operator adds
  double allowed = 0;  // the relative rms error that would score 1
};

// `type` is the coarser of the two sides'.
Jump float_jump(const Inflow& inflow, const Deviation& output, DataType type);
// For integers that stand for real numbers. They may be a step off where a value lay on or near a tie.
Jump quantised_jump(const Inflow& inflow, const Deviation& output);

}  // namespace datadump::analysis
