#include "runtime/analysis/report/json_report.hpp"

#include "runtime/analysis/report/discretion.hpp"
#include "runtime/analysis/report/explain.hpp"
#include "runtime/analysis/report/followed_report.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/store/dump_json.hpp"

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

void write_identity(JsonWriter& json, const Row& row, Audience audience) {
  json.field("op_name", row.op_name()).field("op_type", row.op_type()).field("slot", row.slot());
  store::write_json_fields(json, *row.pair.subject().dump->place);
  json.field("position", row.pair.subject().dump->position).field("occurrence", row.occurrence);
  if (const auto& source = row.pair.subject().dump->source)
    json.field("source", audience == Audience::anyone ? shareable_source(*source) : *source);
}

void write_row(JsonWriter& json, const Row& row, Audience audience) {
  const Judgement& judgement = row.judgement;
  json.object([&] {
    write_identity(json, row, audience);
    json.field("verdict", name(judgement.verdict)).field("harmless", row.is_harmless);
    json.field("reason", judgement.reason).field("shape", judgement.shape);
    write_operand(json.key("actual"), row.pair.stretch != nullptr ? row.pair.stretch->end : row.pair.actual);
    write_operand(json.key("golden"), row.pair.golden);
    write_trace(json, row.trace);
    if (!judgement.metrics) return;
    json.key("metrics").object([&] { write_metrics(json, *judgement.metrics); });
    json.field("rtol", judgement.tolerance.relative).field("atol", judgement.tolerance.absolute);
    json.field("mismatch_count", judgement.outliers).field("judged_distance", judgement.deviation->rms);
    json.field("allowed_distance", row.allowed_error);
    write_worst_elements(json.key("worst"), judgement);
  });
}

void write_suspect(JsonWriter& json, const Suspect& suspect, Audience audience) {
  json.object([&] {
    write_identity(json, suspect.row, audience);
    json.field("input_error", suspect.input_error).field("output_error", suspect.row.error());
    json.field("score", suspect.score).field("heals", suspect.heals).key("cause");
    suspect.cause ? json.value(name(*suspect.cause)) : json.null();
  });
}

}  // namespace

void write_worst_elements(JsonWriter& json, const Judgement& judgement) {
  json.array([&] {
    for (const WorstElement& element : judgement.worst) {
      json.object([&] {
        json.field("at", element.coordinates).field("actual", element.actual).field("golden", element.golden);
      });
    }
  });
}

void write_answer(JsonWriter& json, const Comparison& comparison, Audience audience) {
  json.field("ok", comparison.ok())
      .field("headline", headline(comparison))
      .field("explanation", explanation(comparison))
      .field("cut_short", comparison.is_cut_short)
      .field("unjudged_steps", comparison.unjudged_steps)
      .field("compared_by_statistics", comparison.paired_by_statistics());
  const std::optional<Diagnosis>& diagnosis = comparison.diagnosis;
  diagnosis ? json.field("cause", name(diagnosis->cause)) : json.key("cause").null();
  if (diagnosis && diagnosis->pattern) {
    json.field("pattern", name(diagnosis->pattern->kind)).field("pattern_description", diagnosis->pattern->description);
  } else {
    json.key("pattern").null().field("pattern_description", "");
  }
  json.key("counts").object([&] {
    for (const Verdict verdict : kVerdicts) json.field(name(verdict), comparison.count(verdict));
  });
  for (const auto& [key, row] :
       {std::pair("culprit", comparison.culprit), std::pair("first_mismatch", comparison.first_mismatch),
        std::pair("first_other_bytes", comparison.first_other_bytes)}) {
    json.key(key);
    row ? write_row(json, comparison.rows[*row], audience) : static_cast<void>(json.null());
  }
  if (comparison.followed) write_followed(json.key("followed"), *comparison.followed, audience);
  const Row* explained = explained_row(comparison);
  write_trace(json, explained != nullptr ? explained->trace : Trace());
  json.key("suspects").array([&] {
    for (const Suspect& suspect : comparison.suspects) write_suspect(json, suspect, audience);
  });
}

void write_tensors(JsonWriter& json, const Comparison& comparison) {
  json.array([&] {
    for (const Row& row : comparison.rows) {
      if (row.is_shown) write_row(json, row, Audience::user);
    }
  });
}

void write_json_fields(JsonWriter& json, const Comparison& comparison) {
  write_answer(json, comparison, Audience::user);
  write_tensors(json.key("tensors"), comparison);
  json.field("notes", comparison.notes).field("errors", comparison.errors);
}

}  // namespace datadump::analysis
