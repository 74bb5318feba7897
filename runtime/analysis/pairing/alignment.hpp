// Lines up the elements of two tensors that may be stored differently.
#pragma once

#include <string>

#include "runtime/analysis/pairing/pairing.hpp"

namespace datadump::analysis {

// Element i of one, counted in row-major order, belongs with element i of the other. Neither reaches padding,
// unless `note` says so.
struct Alignment {
  Layout actual;
  Layout golden;
  std::string note = {};  // what had to be assumed
};

// For a pair whose tensors both have bytes. It crops only if the pair says so. A failure says how the two differ.
Result<Alignment> align(const Pair& pair);

// Whether align() refuses the pair, and would take it if it could crop.
bool needs_crop(const Pair& pair);

// For a pair that align() refuses: the alignment with the run's channels moved from last to first, or from first to
// last, if that gives it the golden shape. Its note has the order of the axes.
std::optional<Alignment> align_channels(const Pair& pair);

}  // namespace datadump::analysis
