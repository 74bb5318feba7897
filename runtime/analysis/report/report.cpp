#include "runtime/analysis/report/report.hpp"

#include <cmath>

#include "runtime/store/dump_json.hpp"
#include "runtime/support/csv.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

void write_operand(JsonWriter& json, const Operand& operand) {
  if (operand.dump == nullptr) {
    json.null();
    return;
  }
  json.object([&] {
    const store::Tensor* tensor = operand.tensor;
    json.field("file", tensor != nullptr && tensor->storage.file ? *tensor->storage.file : *operand.dump->file);
    json.field("op_name", operand.dump->op_name);
    if (tensor == nullptr) return;
    json.field("slot", tensor->slot()).field("dtype", store::type_label(tensor->data_type));
    json.field("format", format_label(tensor->geometry.format));
  });
}

void write_metrics(JsonWriter& json, const Metrics& metrics) {
  for (const MetricColumn& column : kMetricColumns) {
    if (column.value != nullptr) json.field(column.json_key, metrics.*column.value);
  }
  if (const auto& more = metrics.distribution) {
    json.field(kMetricColumns[kDivergenceColumn].json_key, more->kl_divergence);
    json.field("actual_mean", more->actual_mean).field("actual_std", more->actual_deviation);
    json.field("golden_mean", more->golden_mean).field("golden_std", more->golden_deviation);
  }
  json.field("count", metrics.count).field("finite_count", metrics.finite_count);
  json.field("actual_nan_count", metrics.actual.nans).field("actual_inf_count", metrics.actual.infinities);
  json.field("golden_nan_count", metrics.golden.nans).field("golden_inf_count", metrics.golden.infinities);
  json.field("misplaced_count", metrics.misplaced);
}

void write_row(JsonWriter& json, const Row& row) {
  const Judgement& judgement = row.judgement;
  json.object([&] {
    json.field("op_name", row.op_name()).field("op_type", row.op_type()).field("slot", row.slot());
    store::write_json_fields(json, *row.pair.subject().dump->place);
    json.field("position", row.pair.subject().dump->position);
    json.field("occurrence", row.occurrence).field("verdict", name(judgement.verdict));
    json.field("reason", judgement.reason).field("shape", judgement.shape);
    write_operand(json.key("actual"), row.pair.actual);
    write_operand(json.key("golden"), row.pair.golden);
    if (!judgement.metrics) return;
    json.key("metrics").object([&] { write_metrics(json, *judgement.metrics); });
    json.field("rtol", judgement.tolerance.relative).field("atol", judgement.tolerance.absolute);
    json.field("mismatch_count", judgement.outliers).field("judged_distance", judgement.distance);
    json.key("worst").array([&] {
      for (const WorstElement& element : judgement.worst) {
        json.object([&] {
          json.field("at", element.coordinates).field("actual", element.actual).field("golden", element.golden);
        });
      }
    });
  });
}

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

std::string operator_text(const Row& row) {
  return store::operator_text(row.op_name(), row.op_type(), *row.pair.subject().dump->place);
}

std::string headline(const Comparison& comparison) {
  if (comparison.culprit) return "First operator at fault: " + operator_text(comparison.rows[*comparison.culprit]);
  if (comparison.first_mismatch) {
    return "The runs already differ at an input of " + operator_text(comparison.rows[*comparison.first_mismatch]);
  }
  if (comparison.paired() == 0) return "Nothing was compared";
  if (comparison.paired() == comparison.rows.size()) return "The runs agree";
  return fmt::format("The runs agree where they were compared, but {} could not be",
                     counted(comparison.rows.size() - comparison.paired(), "tensor"));
}

std::string explanation(const Comparison& comparison) {
  if (!comparison.first_mismatch) return "";
  if (!comparison.culprit) return "It is a weight, or was changed by something that was not compared.";
  const Row& blamed = comparison.rows[*comparison.culprit];
  if (blamed.is(store::Role::input)) {
    return fmt::format(
        "Nothing before it differs, and no dumped operator wrote its {}: it is a weight, or its producer was left out.",
        blamed.slot());
  }
  std::size_t inputs = 0;
  std::size_t agreeing = 0;
  for (const Row& row : comparison.operator_of(*comparison.culprit)) {
    inputs += row.is(store::Role::input);
    agreeing += row.is(store::Role::input) && row.judgement.verdict == Verdict::match;
  }
  if (agreeing == 0) return "Nothing before it differs; its inputs were not compared.";
  return agreeing == inputs ? "Its inputs agree and its output does not."
                            : "Those of its inputs that were compared agree, and its output does not.";
}

void write_json_fields(JsonWriter& json, const Comparison& comparison) {
  json.field("ok", comparison.ok())
      .field("headline", headline(comparison))
      .field("explanation", explanation(comparison));
  json.key("counts").object([&] {
    for (const Verdict verdict : kVerdicts) json.field(name(verdict), comparison.count(verdict));
  });
  for (const auto& [key, row] :
       {std::pair("culprit", comparison.culprit), std::pair("first_mismatch", comparison.first_mismatch)}) {
    json.key(key);
    row ? write_row(json, comparison.rows[*row]) : static_cast<void>(json.null());
  }
  json.key("tensors").array([&] {
    for (const Row& row : comparison.rows) write_row(json, row);
  });
  json.field("notes", comparison.notes).field("errors", comparison.errors);
}

Outcome write_csv(const std::filesystem::path& path, const Comparison& comparison, const MetricSet& metrics) {
  std::string text;
  const auto add_line = [&](const Row& row, bool of_headers) {
    for_each_cell(row, metrics, [&](std::string_view header, std::string_view content) {
      text.append(of_headers ? header : content) += ',';
    });
    text.replace(text.size() - 1, 1, "\r\n");
  };
  for (const Row& row : comparison.rows) {
    if (text.empty()) add_line(row, true);
    add_line(row, false);
  }
  return write_whole_file(path, bytes_of(text));
}

}  // namespace datadump::analysis
