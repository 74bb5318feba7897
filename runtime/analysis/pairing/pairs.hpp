// What the strategies of pairing work on.
#pragma once

#include <unordered_set>

#include "runtime/analysis/pairing/namesakes.hpp"
#include "runtime/analysis/pairing/pairing.hpp"

namespace datadump::analysis {

struct Pairs {
  Namesakes namesakes;
  const Graph* graph;
  Dataflow dataflow = {};
  // Both in the order of `dataflow`, until stretches are added to the second.
  std::vector<Namesake> matches = {};
  std::vector<PairedOperator> operators = {};

  Dataflow golden_dataflow = {};                         // empty unless there may be stretches
  std::unordered_set<const store::Dump*> released = {};  // of both runs: namesakes that turned out to be no pair
  std::unordered_set<const store::Tensor*> golden_inside_stretches = {};
  std::vector<std::string> notes = {};
  KeepAlive keep_alive = {};

  // Calls visit(match, pair) for each tensor that has no partner yet.
  template <class Visit>
  void for_each_alone(Visit visit) {
    for (std::size_t i = 0; i < operators.size(); ++i) {
      for (Pair& pair : operators[i].pairs) {
        if (pair.actual.tensor != nullptr && pair.golden.dump == nullptr) visit(matches[i], pair);
      }
    }
  }
};

// Where two captures cut the same work into other calls of the model, pairs namesakes row by row. There are then no
// stretches.
void pair_by_rows(Pairs& pairs);

// Where the runs compute a module by different operators, two of one name may do different things. Takes the partner
// from each call that neither the graph nor the values show to be the same.
void release_false_pairs(Pairs& pairs);

// Adds an operator for each smallest stretch that pairs at both ends, and marks what is inside.
void pair_stretches(Pairs& pairs);

}  // namespace datadump::analysis
