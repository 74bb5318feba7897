// Which finding came first? All commands ask here, for the devices of one directory and for a list of ranks alike.
#pragma once

#include <span>

#include "runtime/analysis/rules/cause.hpp"
#include "runtime/analysis/rules/limits.hpp"
#include "runtime/store/dump.hpp"

namespace datadump::analysis {

struct Candidate {
  std::string_view prefix;  // these two tell the device
  std::optional<std::uint64_t> device;
  std::uint64_t step = 0;
  std::uint32_t position = 0;
  std::string_view op_type = {};
  Cause cause = Cause::made;
  double score = kCertainScore;
  bool heals = false;
  bool has_tainted_input = false;
  bool is_input = false;

  static Candidate of(const store::Dump& dump, Cause cause, double score = kCertainScore);
};

// A marginal score early in the run must not hide a clear one later.
constexpr bool is_clear_score(double score, double highest) {
  return score >= std::min(kClearScore, highest / kClearScore);
}

// The place of the first in `candidates`, and of those that other devices have at the same point. Empty if there is
// none. Each device's are in run order. docs/diagnosis.md gives the order.
std::vector<std::size_t> first_of(std::span<const Candidate> candidates);

}  // namespace datadump::analysis
