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
  bool is_exact = false;                // it is zero, so the first difference is the answer

  // What a first pass has shown, for the second.
  std::unordered_map<std::size_t, double> chances = {};  // by row
  std::optional<std::size_t> parting = {};               // the row of the choice after which no step is judged
  std::size_t unjudged_steps = 0;

  // In run order: one for each output that differs, and one for each input that has a cause.
  std::vector<Assessment> assessments;
  std::vector<ErrorBound> errors;  // by row
  Spread spread;                   // of tainted errors: over the rows, and then the operators
  std::vector<std::size_t> wrong_results;
};

// Measures each pair, and settles its verdict.
void judge_rows(ErrorFlow& flow, const Dataflow& dataflow, const Rules& rules, const CompareOptions& options,
                std::vector<std::string>& notes);

// After that, fills in the last part of `flow`, anew.
void trace_errors(ErrorFlow& flow, const Dataflow& dataflow, const Rules& rules);

// These three gather evidence from a first trace, and say whether it calls for a second.
// Finds the first sound choice that changes the next step's input, and leaves the later steps unjudged.
bool stop_where_runs_part(ErrorFlow& flow);
// For each score over the limit, finds what chance allows among that operator's calls.
bool pool_scores(ErrorFlow& flow);
// Has the suspects run again, in run order, until one is clearly at fault.
bool rerun_suspects(ErrorFlow& flow, const Rerun& rerun);

// The same for all calls of an operator, in any layer and step.
std::string family_of(const Row& row);

// From the flow to one answer, with the rows that are shown or that it points at.
void assign_blame(ErrorFlow flow, const Dataflow& dataflow, const Rules& rules, Comparison& comparison);

}  // namespace datadump::analysis
