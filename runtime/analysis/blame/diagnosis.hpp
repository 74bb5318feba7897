// From the flow of error to one answer.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/analysis/blame/error_flow.hpp"
#include "runtime/analysis/blame/pattern.hpp"

namespace datadump::analysis {

inline constexpr std::size_t kMaxSuspects = 10;

// A marginal score early in the run must not hide a clear one later. So the first is named that is at least 4, or
// within that factor of the highest.
constexpr bool is_clear_score(double score, double highest) { return score >= 4 || score >= highest / 4; }

// An operator, by its tensor with the highest score.
struct Suspect {
  Row row;
  double input_error = 0;  // relative; for an input that was overwritten, that of the output which it should be
  double score = 0;        // above 1, the error is more than a sound operator adds
  std::optional<Cause> cause = {};  // absent if rounding explains the error
  bool heals = false;               // further on, the error is gone

  [[nodiscard]] double output_error() const { return row.error().value_or(0); }
};

// Why two runs differ.
struct Diagnosis {
  Cause cause;
  // The tensor at fault. For `precision` it is the amplified one, and for `accumulated` the result.
  Suspect subject;
  Certainty certainty = Certainty::measured;
  std::optional<ErrorPattern> pattern = {};

  // The subject's neighbours, the largest error first. A source is the output that its operator reads or, if no dumped
  // operator wrote it, the input itself. For `overwritten`, the first is the output that the input should be.
  std::vector<Row> sources = {};
  std::vector<Row> readers = {};                 // the first output of each
  std::vector<const store::Dump*> between = {};  // for `overwritten`: what ran after the producer
  std::optional<Row> healed_by = {};
};

struct Blame {
  std::optional<Diagnosis> diagnosis;  // absent if the runs agree
  std::optional<std::size_t> culprit;
  std::optional<std::size_t> first_mismatch;
  std::vector<Suspect> suspects;
  // The run has quantised values that the golden one lacks, so `suspects` go by the error that they add.
  bool is_quantised = false;
  std::vector<std::string> notes;
};

struct BlameOptions {
  FlowOptions flow;
  std::span<const char> excluded_operators = {};  // by Row::operator_index; these are never blamed
};

// `rows` have been judged, and are in the order of `dataflow`. It sets their `allowed_error` and `is_harmless`.
Blame assign_blame(std::span<Row> rows, const Dataflow& dataflow, const BlameOptions& options);

}  // namespace datadump::analysis
