// What statistics alone can say of NaN, Inf and float16's limit: whether they are a mask, and whether an operator that
// turns them into finite values gets the right ones. docs/diagnosis.md gives the reasons.
#pragma once

#include <vector>

#include "runtime/analysis/blame/run_statistics.hpp"

namespace datadump::analysis {

// A tensor that could be checked.
struct Checked {
  const store::Tensor* tensor;
  const Statistics* statistics;
  bool approaches_limit = false;

  [[nodiscard]] bool is_non_finite() const { return has_non_finite(*statistics); }
  // It has NaN or Inf, or is at float16's limit.
  [[nodiscard]] bool is_special() const {
    return is_non_finite() || is_at_float16_limit(tensor->data_type, *statistics);
  }
  // Its special values are all negative, as a mask's are.
  [[nodiscard]] bool is_only_negative() const;
  [[nodiscard]] bool may_be_mask() const { return is_only_negative() && !approaches_limit; }
};

// The tensors of one operator that could be checked.
struct CheckedOperator {
  std::vector<Checked> inputs, outputs;
};

// Nothing but its own values is known of it.
bool looks_like_mask(const Checked& value);

// Whether an output with special values got them from an operator that selects, and not by overflow.
bool was_masked_by(const CheckedOperator& op, const Checked& output);

// Whether the operator writes some of a buffer whose rest is still as it was, such as a cache.
bool fills(const CheckedOperator& op, const Checked& input, const Checked& output, bool is_in_place);

// How special values came to be in a tensor.
struct History {
  bool is_mask = false;
  bool is_from_outside = false;  // no dumped operator computed them
  bool was_reduced = false;      // one of them has swallowed finite values, as in a sum
};

// One number, and not NaN, that no dumped operator computed.
bool is_given_scalar(const Checked& value, const History& history);

// For an operator whose outputs have none of the special values of `input`: whether those outputs are right.
bool absorbs(const CheckedOperator& op, const Checked& input, const History& history);

}  // namespace datadump::analysis
