// Where does a run leave the golden one?
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/analysis/blame/judgement.hpp"

namespace datadump::analysis {

struct CompareOptions {
  store::Filter filter = {};
  const Graph* graph = nullptr;
  std::vector<store::NumberRange> graph_ids = {};  // if any, only the operators that have these in the graph
  Criteria criteria = {};
  Progress progress = nullptr;
  bool allow_unpaired = false;  // a tensor without a partner is then no finding
};

// One tensor.
struct Row {
  std::size_t operator_index;  // counts the compared operators
  std::size_t occurrence;
  const GraphOp* node;
  Pair pair;
  Judgement judgement = {};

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
};

// It stays valid when the Runs and the Graph have gone.
struct Comparison {
  std::vector<Row> rows;  // in run order; then what only the golden side has
  std::vector<std::string> notes;
  std::vector<std::string> errors;

  // The first output that differs although the inputs of its operator do not. An operator without compared inputs
  // is blamed only if nothing differs before it. Or an input, if the first difference of all is in a weight.
  std::optional<std::size_t> culprit;
  std::optional<std::size_t> first_mismatch;
  bool allow_unpaired = false;
  KeepAlive keep_alive = {};

  [[nodiscard]] bool has_findings() const {
    return first_mismatch || (!allow_unpaired && count(Verdict::unpaired) > 0);
  }
  // Whether the command exits with status 0.
  [[nodiscard]] bool ok() const { return !has_findings() && errors.empty(); }
  [[nodiscard]] std::size_t count(Verdict verdict) const;
  [[nodiscard]] std::size_t paired() const { return count(Verdict::match) + count(Verdict::mismatch); }
  // All the rows of the operator that has this one.
  [[nodiscard]] std::span<const Row> operator_of(std::size_t row) const;
};

Comparison compare(const store::Run& actual, const store::Run& golden, const CompareOptions& options = {});

}  // namespace datadump::analysis
