// write_csv and what guards the reports, which report.hpp declares.
#include <cmath>

#include "runtime/analysis/report/page.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/support/csv.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/support/sources.hpp"

namespace datadump::analysis {
namespace {

constexpr std::string_view kCsvSignature =
    "Index,OpType,NPUDump,DataType,GroundTruth,GroundTruthDataType,TensorIndex,Shape,Directory,";

// As msaccucmp has it: "NaN" is for what was not computed. Spreadsheets take "-inf" for a formula; no metric is that.
std::string metric_cell(std::size_t column, const std::optional<Metrics>& metrics) {
  if (!metrics) return "NaN";
  const auto number = [](double value) { return std::isnan(value) ? "NaN" : fmt::to_string(value); };
  if (kMetricColumns[column].value != nullptr) return number(*metrics.*kMetricColumns[column].value);
  const Distribution& more = metrics->distribution.value();
  if (column == kDivergenceColumn) return number(more.kl_divergence);
  return csv_text(
      fmt::format("({};{}),({};{})", more.actual_mean, more.actual_deviation, more.golden_mean, more.golden_deviation));
}

// Calls cell(header, text) for each column.
template <class Cell>
void for_each_cell(const Row& row, const MetricSet& chosen, Cell cell) {
  const Pair& pair = row.pair;
  const Judgement& judgement = row.judgement;
  const store::Place& place = *pair.subject().dump->place;
  const auto number = [](const std::optional<std::uint64_t>& value) { return value ? std::to_string(*value) : ""; };
  const auto type_of = [](const Operand& side) {
    return side.tensor != nullptr ? store::type_label(side.tensor->data_type) : "";
  };
  const std::string op_name = row.node != nullptr ? row.op_name() : flat_name(row.op_name());
  const store::Tensor* tensor = pair.subject().tensor;

  cell("Index", number(row.operator_index));
  cell("OpType", csv_text(row.op_type()));
  cell("NPUDump", pair.actual.dump != nullptr ? csv_text(op_name) : "*");
  cell("DataType", type_of(pair.actual));
  cell("GroundTruth", pair.golden.dump != nullptr ? csv_text(flat_name(pair.golden.dump->op_name)) : "*");
  cell("GroundTruthDataType", type_of(pair.golden));
  cell("TensorIndex",
       tensor != nullptr ? csv_text(fmt::format("{}:{}:{}", op_name, name(tensor->role), tensor->index)) : "");
  cell("Shape", tensor != nullptr ? csv_text(shape_text(judgement.shape)) : "");
  cell("Directory", csv_text(place.directory));
  cell("Device", number(place.device));
  cell("Model", csv_text(place.model));
  cell("Step", number(place.step));
  cell("Occurrence", number(row.occurrence));
  cell("Verdict", name(judgement.verdict));
  for (std::size_t column = 0; column < chosen.size(); ++column) {
    if (chosen[column]) cell(kMetricColumns[column].name, metric_cell(column, judgement.metrics));
  }
  const Metrics metrics = judgement.metrics.value_or(Metrics{});
  const auto count = [&](std::uint64_t value) { return judgement.metrics ? number(value) : ""; };
  cell("MismatchCount", count(judgement.outliers));
  cell("NanCount", count(metrics.actual.nans));
  cell("InfCount", count(metrics.actual.infinities));
  cell("GroundTruthNanCount", count(metrics.golden.nans));
  cell("GroundTruthInfCount", count(metrics.golden.infinities));
  cell("CompareFailReason", judgement.verdict == Verdict::match ? "" : csv_text(judgement.reason));
  cell("Note", judgement.verdict == Verdict::match ? csv_text(judgement.reason) : "");
}

}  // namespace

void add_to_sources(const Comparison& comparison) {
  for (const auto side : {&Pair::actual, &Pair::golden}) {
    const store::Dump* last = nullptr;
    for (const Row& row : comparison.rows) {
      const store::Dump* dump = (row.pair.*side).dump;
      if (dump != nullptr && dump != std::exchange(last, dump)) store::add_to_sources(*dump);
    }
  }
}

Outcome check_reports(const std::filesystem::path& csv, const std::filesystem::path& html) {
  const Outcome free = check_output(csv, kCsvSignature);
  return free ? check_output(html, page_signature()) : free;
}

Outcome write_csv(const std::filesystem::path& path, const Comparison& comparison, const MetricSet& metrics) {
  const SourceScope sources;
  add_to_sources(comparison);
  std::string text;
  const auto add_line = [&](const Row& row, bool of_headers) {
    for_each_cell(row, metrics, [&](std::string_view header, std::string_view content) {
      text.append(of_headers ? header : content) += ',';
    });
    text.replace(text.size() - 1, 1, "\r\n");
  };
  for (const Row& row : comparison.rows) {
    if (!row.is_shown) continue;
    if (text.empty()) add_line(row, true);
    add_line(row, false);
  }
  return write_whole_file(path, bytes_of(text), kCsvSignature);
}

void write_reports(Comparison& comparison, const std::filesystem::path& csv, const MetricSet& metrics,
                   const std::filesystem::path& html, const store::Run& actual, const store::Run& golden) {
  const auto note_failure = [&](const Outcome& written) {
    if (!written) comparison.errors.push_back(written.reason());
  };
  if (!csv.empty()) note_failure(write_csv(csv, comparison, metrics));
  if (!html.empty()) note_failure(write_html(html, comparison, actual, golden));
}

}  // namespace datadump::analysis
