#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/analysis/dataflow/dataflow.hpp"
#include "runtime/store/run.hpp"

namespace datadump::analysis {

// The statistics of the inputs and outputs of some dumps. It points into the Run.
class RunStatistics {
 public:
  // Reads on all cores.
  RunStatistics(const store::Run& run, std::span<const store::Dump* const> dumps, const Progress& progress);

  // Null if the tensor was not read, or nothing tells whether it has NaN or Inf.
  [[nodiscard]] const Statistics* of(const Operand& operand) const;

  // See approaches_float16_limit().
  [[nodiscard]] bool approaches_limit(const Operand& operand) const {
    return approaches_limit_[number_of(operand)] != 0;
  }

  struct ReadError {
    Operand operand;
    std::string reason;
  };
  // In the order of the dumps.
  [[nodiscard]] const std::vector<ReadError>& errors() const { return errors_; }

 private:
  [[nodiscard]] std::size_t number_of(const Operand& operand) const;

  const store::Dump* first_dump_;
  std::vector<std::size_t> first_tensors_;  // of each dump of the run, in `statistics_`
  std::vector<std::optional<Statistics>> statistics_;
  std::vector<char> approaches_limit_;
  std::vector<ReadError> errors_;
};

}  // namespace datadump::analysis
