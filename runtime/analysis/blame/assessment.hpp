// Whether one tensor's error is explained, given what reached its operator.
#pragma once

#include <span>

#include "runtime/analysis/blame/error_flow.hpp"

namespace datadump::analysis {

// All that an operator was given.
struct Intake {
  Inflow inflow = {};
  Certainty certainty = Certainty::unknown;
  double level = 0;                     // the part of its error that rounding explains
  std::vector<const Row*> inputs = {};  // the activations that were compared
  bool is_source = false;               // it is known to have no inputs
  bool is_tainted = false;
  bool follows_narrowing = false;     // an earlier tensor of the step has 16 bits or fewer on one side only
  const Row* first_output = nullptr;  // of an operator that has several
};

// What a compared tensor passes on. `is_quantised` says that its integers stand for real numbers.
Inflow outflow_of(const Row& row, bool is_quantised);

// Whether the integers of an output stand for real numbers, and are not indices, counts or flags.
bool holds_quantised_values(const Row& output, const Intake& intake);

// For an output that has a deviation. It sets the row's `allowed_error`.
Assessment assess_output(Row& output, std::size_t number, const Intake& intake);

// For an input that no dumped operator wrote. `usual` is the error of the step's activations so far, which it may share
// if its producer was only left out.
Assessment assess_outside_input(const Row& input, std::size_t number, const Inflow& usual, bool is_weight);

// Whether both sides can hold the same numbers in another order, but for the relative error `rounding`.
bool is_permutation(const Row& row, double rounding);

// Whether an input that differs more than its source does is no longer what was written there.
bool is_overwritten(const Row& input, const Row& source);

}  // namespace datadump::analysis
