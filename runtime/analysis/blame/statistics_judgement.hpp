#pragma once

#include "runtime/analysis/blame/judgement.hpp"

namespace datadump::analysis {

// For a pair of which a side has no elements. Statistics can show that two tensors differ, but not that they are the
// same.
Result<Judgement> judge_statistics(const Pair& pair, const Precision& precision, const Criteria& criteria);

}  // namespace datadump::analysis
