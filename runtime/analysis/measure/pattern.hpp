// What an error looks like, which tells a kernel's author where to look.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/analysis/measure/row.hpp"

namespace datadump::analysis {

enum class Pattern {
  gain,        // a multiple of the tensor
  offset,      // the same along all axes but one
  channel,     // in a few indices of one axis
  tail,        // in the last elements, or the last tile of each row
  transposed,  // gone after swapping two axes
  saturated,   // at the limits of the type, or cut off at one value
  scattered,   // none of these
};

std::string_view name(Pattern pattern);

// The tensor as a matrix whose columns are its last axis, shrunk to a few thousand cells.
struct ErrorMap {
  std::uint64_t tensor_rows = 0, tensor_columns = 0;
  std::size_t rows = 0, columns = 0;
  // Row by row: the largest error in the cell, over the golden tensor's root mean square. Infinite for a NaN or an Inf.
  std::vector<double> cells = {};
};

struct ErrorPattern {
  Pattern kind;
  std::string description;  // a sentence: what was seen, and after a colon what usually causes it in a kernel
  ErrorMap map;

  // For a tensor that no kernel got wrong.
  void drop_advice() { description.replace(description.rfind(':'), std::string::npos, "."); }
};

// Reads both tensors again. `input_error` is the relative error that reached the operator, which lies under its own.
// Fails if the elements cannot be compared, or do not differ.
Result<ErrorPattern> find_pattern(const Row& row, double input_error);

}  // namespace datadump::analysis
