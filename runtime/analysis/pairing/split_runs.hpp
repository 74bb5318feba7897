// A run that computes in parts what the other computes at once.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/run.hpp"

namespace datadump::analysis {

// The run that one device would have made in one pass, if `whole` is such a run and the shapes show that `split` is
// not. That is so for layers that are spread over devices, for heads that are split over them, and for a sequence that
// is fed in chunks. It adds notes that say what was joined.
std::optional<store::Run> join_split_run(const store::Run& split, const store::Run& whole,
                                         std::vector<std::string>& notes);

}  // namespace datadump::analysis
