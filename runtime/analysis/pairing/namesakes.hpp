// Which golden operator each operator of a run goes by.
#pragma once

#include <map>
#include <unordered_map>

#include "runtime/analysis/dataflow/dataflow.hpp"
#include "runtime/analysis/pairing/call_alignment.hpp"
#include "runtime/analysis/pairing/place_keys.hpp"
#include "runtime/analysis/pairing/wrappers.hpp"

namespace datadump::analysis {

// One run of an operator, and where to look for the partners of its tensors.
struct Namesake {
  const store::Dump* dump;
  const store::Dump* golden = nullptr;
  const GraphOp* node = nullptr;
  std::size_t occurrence = 0;
  bool is_aligned = false;  // by the order of calls; without `golden`, it is an extra call
  bool is_twin = false;     // by their files, so that two lone tensors pair whatever their slots
  bool is_same = false;     // `golden` is the same operator, and not a part of this one or this one a part of it
};

// The output before fusion that it stands for.
OutputName origin_of(const store::Dump& dump, const store::Tensor& output);

class Namesakes {
 public:
  using Dumps = std::vector<const store::Dump*>;

  // `graph` may be null.
  Namesakes(const store::Run& actual, const store::Run& golden, const Graph* graph);

  // In run order. Statistics and converted files are left out where the dump itself lies beside them.
  [[nodiscard]] const Dumps& actual() const { return actual_; }
  [[nodiscard]] const Dumps& golden() const { return golden_; }
  [[nodiscard]] bool are_two_files() const { return two_files_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return keys_.notes(); }

  [[nodiscard]] const Wrappers& wrappers() const { return wrappers_; }
  // Equal for directories of the two runs that belong together.
  [[nodiscard]] const std::string& key_of(const store::Place* place) const { return keys_.of(place); }

  // Call it once for each of actual(), in the order in which they ran.
  Namesake find(const store::Dump& dump);
  // In the golden operator of that name, or in one that it was fused into. `near` gives the step and the device.
  [[nodiscard]] Operand golden_output(const store::Dump& near, const OutputName& origin, std::size_t occurrence) const;

 private:
  struct Runs {
    std::size_t total = 0;
    std::size_t seen = 0;
    std::map<std::pair<const store::Place*, std::string>, std::size_t> seen_by_exact_name;
    std::map<const store::Place*, std::size_t> seen_by_place;
  };

  [[nodiscard]] std::string key(const store::Dump& near, std::string_view op_name) const;
  [[nodiscard]] std::string key(const store::Dump& near, const OutputName& output) const;
  template <class IsOfKind, class Align>
  void align_counted(IsOfKind is_of_kind, Align align);
  Namesake by_name(const store::Dump& dump);
  [[nodiscard]] const store::Dump* twin_of(const store::Dump& dump) const;
  [[nodiscard]] bool is_same_operator(const Namesake& match) const;

  const PlaceKeys keys_;
  const Graph* graph_;
  const Dumps actual_;
  const Dumps golden_;
  const Wrappers wrappers_;
  const bool two_files_;  // which pair whatever their names
  std::unordered_map<std::string, Dumps> by_name_;
  std::unordered_map<std::string, Dumps> by_file_name_;
  std::unordered_map<std::string, std::string> names_in_heads_;  // by the name in the file, where that is shorter
  std::unordered_map<std::string, std::vector<Operand>> by_origin_;
  std::unordered_map<std::string, Runs> runs_of_name_;
  CallPartners call_partners_;  // null for an extra call
};

}  // namespace datadump::analysis
