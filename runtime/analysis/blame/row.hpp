#pragma once

#include <optional>
#include <string>

#include "runtime/analysis/blame/judgement.hpp"

namespace datadump::analysis {

// One tensor of a comparison.
struct Row {
  std::size_t operator_index;  // counts the compared operators
  std::size_t occurrence;
  const GraphOp* node;
  Pair pair;
  Judgement judgement = {};

  // For an output: the relative error that its operator's inputs and rounding explain. Absent if they explain any.
  std::optional<double> allowed_error = {};
  bool is_harmless = false;  // it is a mismatch, and nothing downstream is hurt
  bool is_shown = true;      // by the filters

  // As the graph has them, if it does.
  [[nodiscard]] const std::string& op_name() const {
    return node != nullptr ? node->name : pair.subject().dump->op_name;
  }
  [[nodiscard]] const std::string& op_type() const {
    return node != nullptr ? node->type : pair.subject().dump->op_type;
  }
  // Empty for a damaged file.
  [[nodiscard]] std::string slot() const {
    return pair.subject().tensor != nullptr ? pair.subject().tensor->slot() : "";
  }
  [[nodiscard]] bool is(store::Role role) const {
    return pair.subject().tensor != nullptr && pair.subject().tensor->role == role;
  }
  // Relative, and infinite for a NaN or another shape. Absent if it was not compared.
  [[nodiscard]] std::optional<double> error() const {
    return judgement.deviation ? std::optional(judgement.deviation->error()) : std::nullopt;
  }
};

}  // namespace datadump::analysis
