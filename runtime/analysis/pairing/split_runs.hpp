// A run that computes in parts what the other computes at once.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/run.hpp"

namespace datadump::analysis {

// Changes `split` into the run that one device would have made in one pass, if `whole` is such a run and the shapes
// show that `split` is not. That is so for layers that are spread over devices, for heads that are split over them, and
// for a sequence that is fed in chunks. Returns notes that say what was joined.
std::vector<std::string> join_split_run(store::Run& split, const store::Run& whole);

}  // namespace datadump::analysis
