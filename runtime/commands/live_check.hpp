// A Check of operators as they run. It keeps their statistics and verdicts, and the values of only the last.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/analysis/blame/check.hpp"
#include "runtime/analysis/dataflow/declared_edges.hpp"

namespace datadump::analysis {

// One step of one device. Not for several threads.
class LiveCheck {
 public:
  // Of the options, those count that a Check takes.
  LiveCheck(store::Place place, CompareOptions options);

  // The next operator. Later calls refer to it by `task`.
  void begin(std::string name, std::string type, std::uint32_t task, Call call);
  // Inputs come first, and are read at once. Only one that reads an output whole must be in row-major order.
  void add_input(std::uint32_t index, DataType type, Shape shape, Bytes values);
  void add_output(std::uint32_t index, Array values);

  // The reference's values for an output, and the same with the rounding that a sound kernel may have.
  struct Reference {
    std::uint32_t output = 0;
    Array values;
    std::vector<Array> noise = {};
    std::optional<Array> own = {};  // by the very kernel that is judged
  };
  // As Check::measure(), once the operator has all its tensors.
  double measure(std::vector<Reference> references);
  void skip(std::string reason);
  void note_trials(std::optional<Trial> failed, bool has_reference) {
    check_.note_trials(current(), failed, has_reference);
  }

  // Ends the operator, and says whether it is or may become the culprit.
  bool end();

  // `unseen`, unless it is empty, says what of the model ran out of sight. Fails if nothing at all ran.
  Result<Comparison> finish(const std::vector<std::string>& notes = {}, const std::string& unseen = {});

 private:
  [[nodiscard]] std::size_t current() const { return dumps_.size() - 1; }
  store::Tensor& add_tensor(store::Role role, std::uint32_t index, DataType type, Shape shape, Bytes values);
  void connect();

  const store::Run run_{};  // it stays empty
  const std::shared_ptr<const store::Place> place_;
  const store::FilePath label_;
  Check check_;
  DeclaredEdges edges_;
  std::vector<std::shared_ptr<store::Dump>> dumps_;
  double score_ = 0;    // of the current operator
  double highest_ = 0;  // of those before it
};

}  // namespace datadump::analysis
