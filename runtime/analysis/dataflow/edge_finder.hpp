// The edges that one run shows by itself.
#pragma once

#include <span>
#include <vector>

#include "runtime/analysis/dataflow/dataflow.hpp"

namespace datadump::analysis {

// For each dump of one step, which are in order of time, the edges into it. A source may have a later time.
std::vector<std::vector<Edge>> find_edges(std::span<const store::Dump* const> step, const Graph* graph);

}  // namespace datadump::analysis
