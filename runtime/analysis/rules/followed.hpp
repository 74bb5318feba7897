// Rules for a tensor that a reference has followed.
#pragma once

#include "runtime/analysis/rules/cases.hpp"

namespace datadump::analysis::rules {

// The lines of a tensor that were found sound together may be over the limit apart.
inline ScoreEffect beyond_the_noise(const ScoreCase& c) {
  const auto& own = c.context.followed;
  return Rescore{std::min(own.misfit.score(), own.is_accused || own.is_lossy ? kCertainScore : 1)};
}

inline ScoreEffect false_pair(const ScoreCase& c) {
  if (!c.context.followed.is_accused || c.context.followed.is_confirmed) return {};
  return Rescore{0};
}

inline ScoreEffect no_effect(const ScoreCase& c) {
  if (!c.context.followed.is_accused || !c.context.followed.is_idle) return {};
  return Rescore{0};
}

inline ScoreEffect quantisation_loss(const ScoreCase& c) {
  if (!c.context.followed.is_lossy) return {};
  return Rescore{std::min(1.0, c.error.rms / kLargestLoss)};
}

}  // namespace datadump::analysis::rules
