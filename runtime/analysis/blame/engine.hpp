// Applies the effects of rules to one tensor, and keeps its trace.
#pragma once

#include "runtime/analysis/rules/rules.hpp"

namespace datadump::analysis {

// `asked` is about `row`, as in the functions below. Returns its precision, which a rule may have made coarser.
Precision settle_verdict(const Rules& rules, Stage stage, Scope scope, Row& row, const PairCase& asked);

// The error of one tensor, beside the error that reached its operator.
struct Assessment {
  std::size_t row = 0;
  double input_error = 0;
  double score = 0;
  Certainty certainty = Certainty::measured;
  std::optional<Cause> cause = {};  // absent if rounding explains it
  bool is_rounding = false;
  double first_input_error = 0;
};

// Of a row without a deviation, it settles only the inputs. A row that cannot be judged becomes unpaired.
Assessment assess(const Rules& rules, Scope scope, Row& row, ScoreCase& asked);

bool is_harmless(const Rules& rules, Row& row, const HarmCase& asked);

// For a scan. Says whether a rule finds the special values harmless.
bool settle_value(const Rules& rules, Stage stage, Scope scope, Value& value, const ValueCase& asked, Trace& trace);

inline Scope scope_of(const Row& row) { return row.is(store::Role::input) ? kInput : kOutput; }

}  // namespace datadump::analysis
