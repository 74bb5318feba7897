// Pairs the calls of two msprobe runs. Their keys count the calls of a name, so one extra call shifts all later ones.
#pragma once

#include <span>
#include <unordered_map>

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

using CallPartners = std::unordered_map<const store::Dump*, const store::Dump*>;

// Takes the calls of one step and rank on each side, in order, and adds the partner of each of `actual` that has one.
// Forward calls are aligned as a diff would, by callee and shapes, and by their values where that is not enough.
// A backward call follows its forward one.
void align_calls(std::span<const store::Dump* const> actual, std::span<const store::Dump* const> golden,
                 CallPartners& partners);

}  // namespace datadump::analysis
