// Which row of one run is which of the other, where they cut the same work into other calls of the model.
#pragma once

#include <map>

#include "runtime/analysis/dataflow/dataflow.hpp"

namespace datadump::analysis {

// The calls of one step of a capture.
struct CallsOfStep {
  std::vector<const store::Dump*> calls;
  std::uint64_t rows = 0;  // tokens or samples, going by its first activation

  // Empty unless `order` is a capture of one device, with tensors.
  static std::vector<CallsOfStep> of(std::span<const store::Dump* const> order);
};

// In all of them.
std::uint64_t rows_of(std::span<const CallsOfStep> steps);

struct RowOfStep {
  std::size_t step, row;

  auto operator<=>(const RowOfStep&) const = default;
};

// From the run's rows to the golden ones, by the votes of the first activations of each step. Then a row that goes
// wrong later still pairs. It is empty unless all rows of one side have a partner.
std::map<RowOfStep, RowOfStep> map_rows(std::span<const CallsOfStep> actual, std::span<const CallsOfStep> golden);

}  // namespace datadump::analysis
