// Rounding adds a little error everywhere, and a wrong index or an unwritten tail adds a lot in one place. Late in a
// bfloat16 run the two can have the same size, and only the place tells them apart.
#pragma once

#include <optional>
#include <span>

#include "runtime/analysis/blame/error_profile.hpp"
#include "runtime/analysis/blame/jump.hpp"
#include "runtime/analysis/blame/row.hpp"

namespace datadump::analysis {

// A part of a tensor that has nothing in common with the golden values.
struct Garbage {
  double score = 0;                      // above 1
  std::optional<std::size_t> axis = {};  // absent for the tail
  std::uint64_t index = 0;               // along the axis; or the length of the tail
};

// The part that stands out most.
std::optional<Garbage> find_garbage(const ErrorProfile& profile);

// Its score for a float output; or 0, also if that part of one of the `inputs` was far off already. It reads the
// tensors again if the worst element gives reason to.
double garbage_score(const Row& output, const Inflow& inflow, std::span<const Row* const> inputs);

}  // namespace datadump::analysis
