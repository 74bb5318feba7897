#include "runtime/analysis/report/scan_report.hpp"

#include "runtime/store/dump_json.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

void write_flagged(JsonWriter& json, const FlaggedTensor& flagged) {
  store::write_json_fields(json, *flagged.tensor);
  store::write_json_fields(json, flagged.statistics, *flagged.tensor);
  if (!flagged.coordinates.empty()) json.field("coordinates", flagged.coordinates);
}

void write_dump(JsonWriter& json, const store::Dump* dump) {
  dump != nullptr ? json.object([&] { store::write_json_fields(json, *dump); }) : json.null();
}

void write_fault(JsonWriter& json, const Fault* fault) {
  if (fault == nullptr) {
    json.null();
    return;
  }
  json.object([&] {
    store::write_json_fields(json, *fault->dump);
    json.field("cause", name(fault->cause)).field("explanation", explanation(*fault));
    write_dump(json.key("producer"), fault->producer);
    json.key("tensors").array([&] {
      for (const FlaggedTensor& flagged : fault->tensors) json.object([&] { write_flagged(json, flagged); });
    });
  });
}

}  // namespace

std::string headline(const ScanResult& result) {
  if (!result.faults.empty()) return "First NaN or Inf: " + store::operator_text(*result.faults[0].dump);
  if (result.tensors == 0) return "No tensor could be checked for NaN or Inf.";
  return fmt::format("No NaN or Inf in {} of {}.", counted(result.tensors, "tensor"),
                     counted(result.operators, "operator"));
}

std::string explanation(const Fault& fault) {
  const std::string producer = fault.producer != nullptr ? fault.producer->op_name : "";
  switch (fault.cause) {
    case Cause::made: return "It made them: its inputs are finite.";
    case Cause::inherited:
      if (fault.producer == nullptr && fault.input->address != 0) {
        return fmt::format("They came in its {}, which no dumped operator wrote: it may be a weight.",
                           fault.input->slot());
      }
      return fmt::format("It inherited them through {}{}.", fault.input->slot(),
                         producer.empty() ? "" : ", from " + producer);
    case Cause::overwritten:
      return fmt::format("It read memory that was clean when {} wrote it: something overwrote {} in between.", producer,
                         fault.input->slot());
    case Cause::unknown: break;
  }
  return "It may have made or inherited them: not all of its inputs could be checked.";
}

void write_json_fields(JsonWriter& json, const ScanResult& result) {
  json.field("ok", result.ok()).field("headline", headline(result));
  json.field("operators", result.operators)
      .field("tensors", result.tensors)
      .field("unchecked_tensors", result.unchecked_tensors);
  write_fault(json.key("first"), result.faults.empty() ? nullptr : result.faults.data());
  write_fault(json.key("first_nan"), result.first_with_nan());
  json.key("non_finite").array([&] {
    for (const Fault& fault : result.faults) write_fault(json, &fault);
  });
  json.key("at_float16_limit").array([&] {
    for (const Saturation& each : result.saturations) {
      json.object([&] {
        store::write_json_fields(json, *each.dump);
        write_flagged(json, each.tensor);
      });
    }
  });
  json.key("overflows").array([&] {
    for (const RecordedOverflow& each : result.overflows) {
      json.object([&] {
        json.field("file", *each.record->file).field("unit", each.overflow.unit);
        json.field("stream_id", each.overflow.task.stream_id).field("task_id", each.overflow.task.task_id);
        json.field("status", each.overflow.status).field("meanings", each.overflow.meanings);
        write_dump(json.key("culprit"), each.culprit);
      });
    }
  });
  json.field("errors", result.errors);
}

}  // namespace datadump::analysis
