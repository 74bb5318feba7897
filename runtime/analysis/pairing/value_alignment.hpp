// Aligns msprobe's calls by their statistics, where their names and shapes leave it open.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

struct ForwardCall {
  const store::Dump* dump;
  std::string_view callee;
  std::size_t signature;  // of the callee and the shapes
};
using ForwardCalls = std::vector<ForwardCall>;

inline constexpr std::size_t kAlone = SIZE_MAX;
using Matches = std::vector<std::size_t>;  // for each of ours, the number of its partner, or kAlone

// How far the inputs' statistics are apart at most, relative to their size. Infinite if none of them tells.
double input_distance(const store::Dump& a, const store::Dump& b);
// Distances up to which two tensors may be the same in 32 bits, and in 16.
inline constexpr double kSameValues = 1e-5;
inline constexpr double kCloseValues = 0.02;

// Whether the statistics show that they have no input in common.
bool has_only_other_inputs(const store::Dump& a, const store::Dump& b);

// The longest and closest chain of calls with equal signatures and close inputs. Between its links, the calls of a
// signature pair if both sides have equally many. All others stay alone. It takes O(n log n).
Matches match_by_values(const ForwardCalls& ours, const ForwardCalls& theirs);

}  // namespace datadump::analysis
