// A whole comparison, from paths to reports.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "runtime/analysis/blame/compare.hpp"
#include "runtime/analysis/report/metric_columns.hpp"

namespace datadump::analysis {

struct CompareJob {
  std::filesystem::path actual;
  std::filesystem::path golden;
  // Each of these three may be empty.
  std::filesystem::path graph = {};
  std::filesystem::path csv = {};
  std::filesystem::path html = {};
  MetricSet metrics = *parse_metric_set("basic");
  CompareOptions options = {};  // its graph, and whether there is a second pass, follow from the above
  // For tensors whose files do not say what they hold. Without them, each goes by its partner.
  std::optional<DataType> data_type = {};
  std::optional<Shape> shape = {};
};

// A Comparison, with what it was made from.
struct ComparedRuns {
  store::Run actual;
  store::Run golden;
  std::unique_ptr<const Graph> graph;
  Comparison comparison;
};

// Fails if there is no tensor to look at. A report that cannot be written is among the comparison's errors.
Result<ComparedRuns> run_job(CompareJob job);

}  // namespace datadump::analysis
