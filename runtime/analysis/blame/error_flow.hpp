// Follows error through a run: forwards to see where it is added, then backwards to see what it reaches.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/analysis/blame/cause.hpp"
#include "runtime/analysis/blame/jump.hpp"
#include "runtime/analysis/blame/row.hpp"

namespace datadump::analysis {

// How much is known of the error that reached an operator.
enum class Certainty {
  measured,
  estimated,  // from tensors further back, since its inputs were not all compared
  unknown,
};

// The error of one tensor, beside the error that reached its operator.
struct Assessment {
  std::size_t row;
  double input_error = 0;
  double score = 0;
  Certainty certainty = Certainty::measured;
  // Absent if rounding explains it. `precision` is for a jump that a sound operator makes.
  std::optional<Cause> cause = {};
  bool is_rounding = false;  // it may be a mismatch, but one that the operator cannot help even on exact inputs
};

// A way by which error can come into an operator.
struct Feed {
  std::size_t row;                    // the input, or else the output that it reads
  std::optional<std::size_t> source;  // that output, if a dumped operator wrote it
  bool is_guess = false;              // there is no edge; it is only the operator before
  bool passes = false;                // an unexplained error goes on from it to an output
};

// What an unexplained error reaches from a tensor on, before it heals.
struct Reach {
  bool end = false;       // a tensor that no dumped operator reads
  bool bad_end = false;   // one of those that is past the tolerance
  bool mismatch = false;  // any mismatch
  bool shown = false;     // an operator that the filters show

  void merge(const Reach& other) {
    *this = {end || other.end, bad_end || other.bad_end, mismatch || other.mismatch, shown || other.shown};
  }
};

struct RowTrace {
  Inflow outflow = {};  // what it passes on
  Certainty certainty = Certainty::measured;
  double level = 0;         // the part of its error that rounding explains
  bool is_tainted = false;  // its error stems from one that an Assessment has a cause for
  bool is_read = false;
  bool is_bad_end = false;
  Reach reach = {};
  std::optional<std::size_t> healed_by = {};  // an output row of the operator where its error ends
};

struct OperatorTrace {
  std::size_t first, first_output, end;  // rows
  std::vector<Feed> feeds = {};
};

struct ErrorFlow {
  std::vector<RowTrace> rows;
  std::vector<OperatorTrace> operators;  // of the run, by Row::operator_index
  // In run order: one for each output that differs, and one for each input that has a cause.
  std::vector<Assessment> assessments;
};

struct FlowOptions {
  bool has_own_tolerance = false;  // the user gave one, so every mismatch counts, and not only those at the end
  std::span<const char> shown_operators = {};  // by Row::operator_index
};

// `rows` have been judged, and are in the order of `dataflow`. It sets their `allowed_error`.
ErrorFlow trace_errors(std::span<Row> rows, const Dataflow& dataflow, const FlowOptions& options);

}  // namespace datadump::analysis
