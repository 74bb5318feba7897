// Pairs the operators of two PyTorch captures. A name ends in a count within its module, so an extra call shifts the
// later ones of the same operator in that module.
#pragma once

#include <span>

#include "runtime/analysis/pairing/call_alignment.hpp"
#include "runtime/analysis/pairing/wrappers.hpp"

namespace datadump::analysis {

// Takes the calls of one step and rank on each side, in order, and adds the partner of each of `actual` that has one.
// Where a module calls an operator equally often on both sides, they pair by their counts. Otherwise they pair by
// their line of code and their shapes, and those that this leaves in doubt stay alone. Sums of gradients pair by
// their terms. What the two sides name in different ways pairs by its line and shapes too.
void align_counted_calls(std::span<const store::Dump* const> actual, std::span<const store::Dump* const> golden,
                         const Wrappers& wrappers, CallPartners& partners);

}  // namespace datadump::analysis
