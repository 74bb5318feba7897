#pragma once

#include <cstddef>
#include <span>
#include <unordered_map>

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

// Tells from task ids where a dump of one step has left operators out.
class TaskSequence {
 public:
  explicit TaskSequence(std::span<const store::Dump* const> step);

  // Whether both are on one stream, and every task from the first to the second was dumped.
  [[nodiscard]] bool has_no_gap(const store::Dump& first, const store::Dump& second) const;

 private:
  std::unordered_map<const store::Dump*, std::size_t> stretches_;  // equal for the tasks of one unbroken stretch
  bool has_loop_ = false;                                          // a task ran twice
};

}  // namespace datadump::analysis
