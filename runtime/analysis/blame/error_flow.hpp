// Follows error through a run: forwards to see where it is added, then backwards to see what it reaches.
#pragma once

#include "runtime/analysis/blame/compare.hpp"
#include "runtime/analysis/blame/engine.hpp"
#include "runtime/analysis/blame/spread.hpp"

namespace datadump::analysis {

struct OperatorRows {
  std::size_t first, first_output, end;
  bool is_shown = true;      // by the filters
  bool is_excluded = false;  // it is never blamed
  std::vector<InputEdge> edges = {};
};

struct ErrorFlow {
  std::vector<Row> rows;                // in the order of the Dataflow; then what only the golden side has
  std::vector<OperatorRows> operators;  // of the run, by Row::operator_index
  bool has_own_tolerance = false;       // the user gave one, so every mismatch counts, and not only those at the end

  // In run order: one for each output that differs, and one for each input that has a cause.
  std::vector<Assessment> assessments;
  std::vector<ErrorBound> errors;  // by row
  Spread spread;                   // of tainted errors: over the rows, and then the operators
  std::vector<std::size_t> wrong_results;
};

// Measures each pair, and settles its verdict.
void judge_rows(ErrorFlow& flow, const Dataflow& dataflow, const Rules& rules, const CompareOptions& options,
                std::vector<std::string>& notes);

// After that, fills in the second half of `flow`.
void trace_errors(ErrorFlow& flow, const Dataflow& dataflow, const Rules& rules);

// From the flow to one answer, with the rows that are shown or that it points at.
void assign_blame(ErrorFlow flow, const Dataflow& dataflow, const Rules& rules, Comparison& comparison);

}  // namespace datadump::analysis
