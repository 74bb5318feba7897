#pragma once

#include <unordered_set>

#include "runtime/analysis/dataflow/dataflow.hpp"

namespace datadump::analysis {

// The outputs of operators without inputs whose memory a later operator writes, with no task missing in between. If
// nothing reads such an output, it was fresh memory, as from torch.empty, and its values mean nothing.
std::unordered_set<const store::Tensor*> unused_allocations(const Dataflow& dataflow);

}  // namespace datadump::analysis
