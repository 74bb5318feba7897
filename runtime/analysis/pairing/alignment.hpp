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

// For a pair whose tensors both have bytes. It never crops: a failure says how the two differ.
Result<Alignment> align(const Pair& pair);

}  // namespace datadump::analysis
