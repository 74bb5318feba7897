#pragma once

#include <optional>
#include <string>

#include "runtime/analysis/measure/judgement.hpp"
#include "runtime/analysis/rules/cause.hpp"

namespace datadump::analysis {

// An argument that is no tensor, and has another value in the golden run. The values are JSON.
struct OtherArgument {
  std::string name, actual, golden;
  bool is_real = false;  // as a scale or an epsilon is
};

// One tensor of a comparison.
struct Row {
  std::size_t operator_index;  // rises from one operator to the next
  std::size_t occurrence;
  const GraphOp* node;
  Pair pair;
  Judgement judgement = {};

  // For an output: the relative error that its operator's inputs and rounding explain. Absent if they explain any.
  std::optional<double> allowed_error = {};
  std::vector<OtherArgument> other_arguments = {};
  std::optional<double> rerun_score = {};  // if its operator was run again on the run's inputs
  Trace trace = {};
  bool is_tolerated = false;  // if it is a mismatch, it is none that makes a result wrong
  bool is_harmless = false;   // it is a mismatch, and nothing downstream is hurt
  bool is_shown = true;       // by the filters

  // As the graph has them, if it does.
  [[nodiscard]] const std::string& op_name() const {
    return node != nullptr ? node->name : pair.subject().dump->op_name;
  }
  [[nodiscard]] const std::string& op_type() const {
    return node != nullptr ? node->type : pair.subject().dump->op_type;
  }
  [[nodiscard]] std::optional<std::uint64_t> step() const { return pair.subject().dump->place->step; }
  // Empty for a damaged file.
  [[nodiscard]] std::string slot() const {
    return pair.subject().tensor != nullptr ? pair.subject().tensor->slot() : "";
  }
  [[nodiscard]] bool is(store::Role role) const {
    return pair.subject().tensor != nullptr && pair.subject().tensor->role == role;
  }
  [[nodiscard]] bool is_mismatch() const { return judgement.verdict == Verdict::mismatch; }
  // Relative, and infinite for a NaN or another shape. Absent if it was not compared.
  [[nodiscard]] std::optional<double> error() const {
    return judgement.deviation ? std::optional(judgement.deviation->error()) : std::nullopt;
  }
};

}  // namespace datadump::analysis
