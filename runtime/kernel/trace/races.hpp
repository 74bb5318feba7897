// Finds operands that can touch the same memory, at least one of them to write it, in tasks that nothing orders.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/kernel/trace/task_graph.hpp"

namespace datadump::trace {

struct Race {
  struct Side {
    const Task* task = nullptr;
    const Operand* operand = nullptr;
  };

  Side first;  // has the lower task id
  Side second;
  Overlap overlap = Overlap::elements;

  [[nodiscard]] RaceKind kind() const;
  // What the two have in common: a range and, if the overlap is of elements, a view.
  [[nodiscard]] Operand common() const;
};

struct RaceReport {
  std::vector<Race> races;  // by device task, launch, tasks and operands
  bool stopped = false;     // there are more than the limit
  std::uint64_t tasks = 0;
  std::uint64_t operands = 0;
  Complaints unchecked;  // operands that are missing, or do not say what they touch
};

// The report refers to the batches' tasks. docs/trace.md describes the method and its cost.
RaceReport find_races(std::span<const Batch> batches, std::size_t limit = SIZE_MAX);

}  // namespace datadump::trace
