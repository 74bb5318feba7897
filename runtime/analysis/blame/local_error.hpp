// How far an operator's output is from what it should be on its own inputs, in units of rounding.
// docs/check.md gives the limits and the reasons for them.
#pragma once

#include <span>

#include "runtime/analysis/blame/judgement.hpp"

namespace datadump::analysis {

struct LocalError {
  Judgement judgement;  // a mismatch if the score is above 1; unpaired if it cannot be judged
  double score = 0;
  double allowed = 0;  // the relative rms error that would score 1
};

// `pair.golden` is the result of a reference. `unit` is the rounding of the operator's coarsest type, and 0 if it has
// only integers. Each of `noise` is that result again with the rounding of a sound kernel, which may widen the limits.
LocalError local_error(const Pair& pair, double unit, std::span<const store::Tensor> noise = {});

// Where `expected` is too large for the type of `actual`, a kernel can only give Inf or the type's largest value. Takes
// those from `actual`, and returns how many are positive: the others are masks as a rule.
Result<std::uint64_t> accept_overflows(const store::Tensor& actual, Array& expected);

}  // namespace datadump::analysis
