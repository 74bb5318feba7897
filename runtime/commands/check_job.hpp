// A whole check, from a path to reports. The caller has the model, and runs its operators again.
#pragma once

#include <filesystem>
#include <memory>
#include <unordered_map>

#include "runtime/analysis/blame/check.hpp"
#include "runtime/support/json_writer.hpp"
#include "runtime/support/sources.hpp"

namespace datadump::analysis {

struct CheckJob {
  std::filesystem::path run;
  std::filesystem::path model;
  // Each of these three may be empty.
  std::filesystem::path graph = {};
  std::filesystem::path csv = {};
  std::filesystem::path html = {};
  CompareOptions options = {};  // its graph follows from the above
};

// Operators go by their place in check(), and tensors by a number of their own.
class CheckedRun {
 public:
  // `progress` is for opening the run.
  static Result<std::unique_ptr<CheckedRun>> open(CheckJob job, const Progress& progress);
  CheckedRun(CheckJob job, store::Run run, std::optional<Graph> graph);

  [[nodiscard]] Check& check() { return check_; }
  // Whoever reads more files, such as the model's weights, adds them.
  [[nodiscard]] Sources& sources() { return sources_; }
  [[nodiscard]] const store::Tensor& tensor(std::size_t number) const { return *tensors_.at(number); }
  // The operators of each step of each device.
  [[nodiscard]] std::vector<std::vector<std::size_t>> steps() const;
  // The members of an object: the operator's tensors, where they come from, and why one cannot be used.
  void describe(JsonWriter& json, std::size_t op) const;

  // Fails unless the reports can be written without harm.
  Outcome check_reports();
  // Writes the reports. Fails if there was no operator to check.
  Result<Comparison> finish(const std::vector<std::string>& notes, const std::vector<std::string>& errors);

 private:
  [[nodiscard]] std::optional<OutputName> origin_of(const GraphOp* node, const store::Tensor& tensor) const;
  void write_tensor(JsonWriter& json, const store::Dump& dump, const GraphOp* node, const store::Tensor& tensor) const;

  const CheckJob job_;
  const store::Run run_;
  const std::optional<Graph> graph_;
  Check check_;
  Sources sources_;
  std::vector<const store::Tensor*> tensors_;
  std::unordered_map<const store::Tensor*, std::size_t> numbers_;
};

}  // namespace datadump::analysis
