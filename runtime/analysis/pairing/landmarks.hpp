// Outputs of two captures that are the same thing, whichever operators made them.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "runtime/analysis/pairing/namesakes.hpp"

namespace datadump::analysis {

// One run, as far as one model on one device goes.
struct Track {
  const Dataflow* dataflow;
  std::vector<const store::Dump*> dumps = {};
  std::unordered_map<const store::Tensor*, Operand> partners = {};  // of its outputs; a lone cast has none
};

// The outputs that a run leaves behind: all that nothing reads in their step, but for those that a module drops, and
// those that a forward operator keeps for its backward pass.
std::unordered_set<const store::Tensor*> results_of(const Track& track);

// The golden output for each of the run's that is a landmark, and not paired with it yet: what a module returns, a
// parameter's gradient, what a step leaves in a weight or an optimiser's state, and a result with no other of its
// shape.
using Landmarks = std::unordered_map<const store::Tensor*, Operand>;
Landmarks find_landmarks(const BySide<Track>& tracks, const BySide<std::unordered_set<const store::Tensor*>>& results,
                         const Namesakes& namesakes);

}  // namespace datadump::analysis
