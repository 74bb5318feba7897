// Outputs that a kernel never wrote. They hold what the allocator left there, which is as a rule an earlier tensor of
// the run. That one is sound, and so they pair and pass for sound too.
#pragma once

#include "runtime/analysis/following/ledger.hpp"

namespace datadump::analysis::following {

// The earliest on the way from the last sound values to `end`. It repeats another operator's tensor bit for bit, and
// its own operator does not do so in most layers.
std::optional<Id> first_leftover(const Ledger& ledger, Id end);

}  // namespace datadump::analysis::following
