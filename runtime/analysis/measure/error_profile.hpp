// Where in a tensor its error lies.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/analysis/measure/pattern.hpp"

namespace datadump::analysis {

// Sums over some elements. Values are in units of the golden tensor's root mean square, so that no square overflows.
struct ErrorSums {
  double errors = 0;  // with their signs
  double absolute_errors = 0;
  double squared_errors = 0;
  double golden_squares = 0;

  friend ErrorSums operator+(const ErrorSums& a, const ErrorSums& b) {
    return {a.errors + b.errors, a.absolute_errors + b.absolute_errors, a.squared_errors + b.squared_errors,
            a.golden_squares + b.golden_squares};
  }
};

struct ErrorProfile {
  Shape shape;  // with an axis more for the two parts of complex elements
  std::uint64_t count = 0;
  ErrorSums total;
  std::vector<std::vector<ErrorSums>> by_index;  // for each axis; empty for one that is too long
  std::vector<ErrorSums> tails;                  // entry k is of the last 2^k elements

  double top = 0;                 // the run's largest magnitude, in the tensor's own units
  double squares_cut_at_top = 0;  // the squared errors of the elements that have it, where the golden one is larger
  std::uint64_t cut_at_top = 0;
  ErrorMap map;
};

// If the tensor has a misplaced NaN or Inf, each of those counts as an error of 1, and nothing else does.
Result<ErrorProfile> profile_errors(const Row& row);

// A part of a tensor that has nothing in common with the golden values.
struct Garbage {
  double score = 0;                      // above 1
  std::optional<std::size_t> axis = {};  // absent for the tail
  std::uint64_t index = 0;               // along the axis; or the length of the tail
};

// The part that stands out most.
std::optional<Garbage> find_garbage(const ErrorProfile& profile);

// Whether that part of `input` was far off already. A product may move its axis.
bool came_in(const Garbage& part, const ErrorProfile& output, const Row& input);

}  // namespace datadump::analysis
