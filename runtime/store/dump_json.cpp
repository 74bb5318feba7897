#include "runtime/store/dump_json.hpp"

#include "runtime/store/tensor_reader.hpp"

namespace datadump::store {
namespace {

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

// A program that fills in a Dump itself may give a problem no kind.
void write_problem(JsonWriter& json, const std::string& problem, ProblemKind kind) {
  if (problem.empty()) return;
  json.field("error", problem).field("error_kind", name(kind == ProblemKind::none ? ProblemKind::damaged : kind));
}

}  // namespace

void write_json_fields(JsonWriter& json, const Place& place) {
  json.field("device", place.device).field("model", unless_empty(place.model));
  json.field("model_id", place.model_id).field("step", place.step);
}

void write_json_fields(JsonWriter& json, const Dump& dump) {
  json.field("file", *dump.file).field("kind", name(dump.kind));
  json.field("op_name", dump.op_name).field("op_type", unless_empty(dump.op_type));
  write_json_fields(json, *dump.place);
  json.field("position", dump.position);
  json.field("task_id", dump.task_id).field("stream_id", dump.stream_id).field("time_us", dump.time_us);
  if (dump.thread_id) json.field("context_id", dump.context_id).field("thread_id", dump.thread_id);
  if (dump.source) json.field("source", *dump.source);
  write_problem(json, dump.problem, dump.problem_kind);
}

void write_json_fields(JsonWriter& json, const Tensor& tensor) {
  json.field("side", name(tensor.role)).field("index", tensor.index);
  json.field("dtype", type_label(tensor.data_type)).field("shape", logical_shape(tensor));
  json.field("format", format_label(tensor.geometry.format)).field("stored_shape", tensor.geometry.shape);
  json.field("size", tensor.size).field("address", tensor.address);
  if (!tensor.original_name.empty())
    json.field("original_name", tensor.original_name).field("original_index", tensor.original_index);
  if (!tensor.path.empty()) json.field("path", tensor.path);
  write_problem(json, tensor.problem, tensor.problem_kind);
}

void write_json_fields(JsonWriter& json, const Statistics& statistics, const Tensor& tensor) {
  const auto if_known = [&](std::uint64_t count) { return tensor.counts_known ? std::optional(count) : std::nullopt; };
  json.field("count", statistics.count)
      .field("min", statistics.min)
      .field("max", statistics.max)
      .field("mean", statistics.mean);
  json.field("nan_count", if_known(statistics.nans));
  json.field("negative_inf_count", if_known(statistics.negative_infinities));
  json.field("positive_inf_count", if_known(statistics.positive_infinities));
}

}  // namespace datadump::store
