// Which golden tensor each tensor of a run is to be compared with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/analysis/dataflow/dataflow.hpp"
#include "runtime/analysis/dataflow/graph.hpp"
#include "runtime/store/run.hpp"

namespace datadump::analysis {

inline constexpr std::string_view kQuantisedAgainstFloat = "it is quantised, and the golden tensor is not";

// What the runs compute by different operators, between tensors that pair. It is judged as one operator: a dump that
// stands in for it has the tensor at its end as its output.
struct Stretch {
  std::vector<const store::Dump*> only_actual = {}, only_golden = {};  // in run order
  const store::Dump* first = nullptr;                                  // of the run's operators, if it has any
  std::size_t length = 0;                                              // how many those are
  DataType coarsest = DataType::float64;                               // of the floats inside, on either side
  bool is_quantised = false;
  // The quantised tensors, if each holds one value in an element. Otherwise their step cannot be told.
  std::vector<const store::Tensor*> levels = {};
  Operand end = {};  // the tensor of the run that is compared, where it is stored
};

struct Pair {
  Operand actual;
  Operand golden;
  // What the graph says about both, if it made the pair.
  std::optional<GraphOutput> origin = {};
  std::string why_alone = {};
  bool may_crop = false;             // one side is padded, and only what both have is compared
  const Stretch* stretch = nullptr;  // that ends in it
  bool is_inside_stretch = false;    // it needs no partner, since what is made from it has one

  // The run's, unless only the golden side has one.
  [[nodiscard]] const Operand& subject() const { return actual.dump != nullptr ? actual : golden; }
};

// The tensors of one run of one operator.
struct PairedOperator {
  const GraphOp* node = nullptr;
  std::size_t occurrence = 0;  // how often the operator had run before, in its step
  std::vector<Pair> pairs;
};

struct Pairing {
  // In run order; then what only the golden side has.
  std::vector<PairedOperator> operators;
  std::vector<std::string> notes;
  Dataflow dataflow = {};  // of the run
  KeepAlive keep_alive = {};
};

// By device, model, step, operator, occurrence and slot, through fusion, and in stretches. `graph` may be null.
// Where it joins a split run, or gives a bare file a type, the result points at copies of the dumps.
Pairing pair_runs(const store::Run& actual, const store::Run& golden, const Graph* graph);

}  // namespace datadump::analysis
