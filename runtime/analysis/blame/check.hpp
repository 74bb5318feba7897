// Which operator of one run computes wrongly? The caller runs each again on its own inputs; this judges the results.
// It is a comparison in which no error comes in, and the noise of a sound kernel is measured.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/analysis/blame/error_flow.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::analysis {

// What a reference gives for one tensor of the run.
struct Expected {
  const store::Tensor* actual = nullptr;
  OutputName origin;  // in the model
  Array values;
  std::vector<Array> noise = {};  // the same, computed with the rounding that a sound kernel may have
  std::optional<Array> own = {};  // the same by the very kernel that is judged
};

// Not for several threads. It holds the reference's values of only one operator at a time.
class Check {
 public:
  // `reference` names the model in reports. Of the options, the criteria and the graph's ids play no part.
  Check(const store::Run& run, const std::string& reference, CompareOptions options);

  [[nodiscard]] const Dataflow& dataflow() const { return dataflow_; }
  // Producers come first. The calls below take a place in this list.
  [[nodiscard]] std::span<const store::Dump* const> operators() const { return dataflow_.order(); }
  // For a run that is still going on: puts an operator at the end of the list.
  void add(const store::Dump& dump, std::vector<Edge> edges);
  [[nodiscard]] bool is_selected(std::size_t op) const;
  [[nodiscard]] std::size_t occurrence(std::size_t op) const { return results_[op].occurrence; }

  // Judges outputs, in place of any earlier result, and returns the highest score: above 1, no rounding explains the
  // error. `reads` are the run's tensors that the reference was given. Unless it `computes_floats`, if only a
  // scale, integers must be exact. `nodes` says what it ran, if that was several.
  double measure(std::size_t op, std::span<const store::Tensor* const> reads, std::vector<Expected> outputs,
                 bool computes_floats, std::string nodes = {});
  // After measure(), for an input that holds a weight: judges it against the model's.
  void add_weight(std::size_t op, Expected weight);
  // The outputs that measure() did not get are listed with this reason. An operator without either call is not listed.
  void skip(std::size_t op, std::string reason);
  // After measure(): the kernel was held against itself, and failed this trial or none. Unless it `has_reference`,
  // nothing else vouches for it.
  void note_trials(std::size_t op, std::optional<Trial> failed, bool has_reference);
  void forget(std::size_t op);

  // After measure(): looks at the error now, for a caller that cannot measure this operator again.
  void keep_pattern(std::size_t op);
  // Measure this one again, so that finish() can look at its error.
  [[nodiscard]] std::optional<std::size_t> culprit();
  [[nodiscard]] Comparison finish(const std::vector<std::string>& notes, const std::vector<std::string>& errors);

 private:
  struct Finding {
    Row row;
    Assessment assessment = {};
    std::optional<ErrorPattern> pattern = {};  // if it was kept
  };

  struct Measured {
    std::size_t occurrence = 0;
    std::optional<Finding> overwritten = {};
    std::vector<Finding> findings = {};                         // weights first
    std::vector<std::shared_ptr<store::Dump>> references = {};  // what they point at
    std::string nodes = {};
    std::optional<std::string> skipped = {};
    std::uint64_t overflows = 0;
    std::optional<Trial> failed_trial = {};
    bool has_reference = true;
  };

  [[nodiscard]] Row row_of(std::size_t op, const store::Tensor* tensor) const;
  Finding judge_against(std::size_t op, Expected expected, Context context);
  void find_overwritten_inputs();
  void add_rows(std::size_t op, ErrorFlow& flow) const;
  [[nodiscard]] ErrorFlow error_flow() const;

  const store::Run& run_;
  store::FilePath reference_;
  CompareOptions options_;
  Dataflow dataflow_;
  const Rules rules_;
  std::vector<Measured> results_;
  std::optional<std::size_t> holder_;  // the operator whose references still have their values
  bool has_looked_at_inputs_ = false;
};

}  // namespace datadump::analysis
