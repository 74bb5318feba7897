#include "runtime/analysis/report/scan_report.hpp"

#include <algorithm>

#include "runtime/analysis/dataflow/contents.hpp"
#include "runtime/analysis/report/explain.hpp"
#include "runtime/analysis/report/words.hpp"
#include "runtime/store/dump_json.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

void write_flagged(JsonWriter& json, const FlaggedTensor& flagged) {
  store::write_json_fields(json, *flagged.tensor);
  store::write_json_fields(json, flagged.statistics, *flagged.tensor);
  json.field("harmless", flagged.is_harmless);
  write_trace(json, flagged.trace);
  if (!flagged.coordinates.empty()) json.field("coordinates", flagged.coordinates);
}

void write_dump(JsonWriter& json, const store::Dump* dump) {
  dump != nullptr ? json.object([&] { store::write_json_fields(json, *dump); }) : json.null();
}

template <class AnyFault>
void write_fault(JsonWriter& json, const AnyFault* fault) {
  if (fault == nullptr) {
    json.null();
    return;
  }
  json.object([&] {
    store::write_json_fields(json, *fault->dump);
    json.field("cause", name(fault->cause))
        .field("explanation", explanation(*fault))
        .field("harmless", fault->is_harmless);
    write_dump(json.key("producer"), fault->producer);
    json.key("tensors").array([&] {
      for (const FlaggedTensor& flagged : fault->tensors) json.object([&] { write_flagged(json, flagged); });
    });
  });
}

std::string range_text(const Statistics& numbers) {
  const auto text = [](const std::optional<Number>& number) {
    return number ? fmt::format("{:g}", real_of(number)) : "-";
  };
  return fmt::format("min {}, max {}, mean {}", text(numbers.min), text(numbers.max), text(numbers.mean));
}

}  // namespace

std::string values_text(const FlaggedTensor& flagged) {
  const Statistics& numbers = flagged.statistics;
  std::vector<std::string> parts;
  for (const auto& [count, what] : {std::pair(numbers.nans, "NaN"), std::pair(numbers.positive_infinities, "+Inf"),
                                    std::pair(numbers.negative_infinities, "-Inf")}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, what));
  }
  if (flagged.tensor->has_only_flag) return "the chip flagged NaN or Inf in this call";
  if (parts.empty() || !flagged.tensor->counts_known) return range_text(numbers);
  return fmt::format("{} of {}", fmt::join(parts, " and "), numbers.count);
}

std::string tensor_text(const FlaggedTensor& flagged) {
  std::string places;
  for (const Shape& at : flagged.coordinates) places += (places.empty() ? ", first at " : " ") + shape_text(at);
  const store::Tensor& tensor = *flagged.tensor;
  return fmt::format("{} {} {}: {}{}{}{}", tensor.slot(), store::type_label(tensor.data_type),
                     shape_text(store::logical_shape(tensor)), values_text(flagged), places,
                     store::may_include_padding(tensor) ? " (padding may be among them)" : "",
                     flagged.is_harmless ? " (harmless)" : "");
}

Trace trace_of(const Fault& fault) {
  Trace trace;
  for (const FlaggedTensor& each : fault.tensors) trace.insert(trace.end(), each.trace.begin(), each.trace.end());
  return trace;
}

std::string headline(const ScanResult& result) {
  if (const auto& first = result.first) {
    return (first->has_non_finite() ? "First NaN or Inf: " : "Overwritten memory, first read by ") +
           store::operator_text(*first->dump);
  }
  if (result.tensors == 0) return "No tensor could be checked for NaN or Inf.";
  const char* start = result.has_holes      ? "The run is incomplete. In what is there, there is no"
                      : result.is_cut_short ? "The run is cut short. Until then, there is no"
                                            : "No";
  const auto saturated =
      std::ranges::find(result.saturations, false, [](const Saturation& each) { return each.tensor.is_harmless; });
  const std::string overflow = saturated != result.saturations.end()
                                   ? " But float16 reaches its limit in " + store::operator_text(*saturated->dump)
                               : !result.overflows.empty() ? " But the device recorded an overflow."
                                                           : "";
  return fmt::format("{} {}NaN or Inf in {} of {}.{}", start, result.faults.empty() ? "" : "harmful ",
                     counted(result.tensors, "tensor"), counted(result.operators, "operator"), overflow);
}

std::string explanation(const Fault& fault) {
  const std::string producer = fault.producer != nullptr ? fault.producer->op_name : "";
  const auto is_harmless_input = [](const FlaggedTensor& each) {
    return each.is_harmless && each.tensor->role == store::Role::input;
  };
  switch (fault.cause) {
    case Cause::made:
      return std::ranges::any_of(fault.tensors, is_harmless_input)
                 ? "It made them: those in its inputs are harmless, as a mask is."
                 : "It made them: its inputs are finite.";
    case Cause::inherited:
      if (const Producer* earlier = fault.dump->call ? fault.dump->call->producer_of(fault.input->index) : nullptr;
          earlier != nullptr && earlier->step) {
        return fmt::format("They came in its {}, which was last written in step {}.", fault.input->slot(),
                           *earlier->step);
      }
      if (const std::string_view name = fault.dump->name_of(*fault.input); fault.producer == nullptr && !name.empty())
        return fmt::format("They came in its {}, which is {}.", fault.input->slot(), name);
      if (fault.producer == nullptr && (fault.input->address != 0 || fault.dump->call)) {
        return fmt::format("They came in its {}, which no dumped operator wrote: it may be a weight.",
                           fault.input->slot());
      }
      return fmt::format("It inherited them through {}{}.", fault.input->slot(),
                         producer.empty() ? "" : ", from " + producer);
    case Cause::overwritten:
      if (!fault.has_non_finite())
        return fmt::format("Its {} is not what {} wrote: it was overwritten.", fault.input->slot(), producer);
      return fmt::format("It read memory that was clean when {} wrote it: something overwrote {} in between.", producer,
                         fault.input->slot());
    default: break;
  }
  return "It may have made or inherited them: not all of its inputs could be checked.";
}

std::string explanation(const FirstFault& fault) {
  std::string start = explanation(static_cast<const Fault&>(fault));
  if (!fault.written) return start;
  return fmt::format("{} It was written with {}. {}", start, range_text(*fault.written), between_text(fault.between));
}

std::vector<std::vector<std::string>> paragraphs(const ScanResult& result) {
  if (!result.first) return {{headline(result)}};
  const auto about = [](std::string title, const auto& fault) {
    std::vector<std::string> lines{std::move(title), explanation(fault)};
    if (fault.dump->source) lines.push_back("Called at " + *fault.dump->source);
    for (const FlaggedTensor& flagged : fault.tensors) lines.push_back(tensor_text(flagged));
    lines.push_back(*fault.dump->file);
    return lines;
  };
  std::vector<std::vector<std::string>> all{about(headline(result), *result.first)};
  if (const Fault* with_nan = result.first_with_nan(); with_nan != nullptr && with_nan->dump != result.first->dump)
    all.push_back(about("First NaN: " + store::operator_text(*with_nan->dump), *with_nan));
  return all;
}

std::vector<std::string> summary(const ScanResult& result) {
  std::vector<std::string> lines;
  for (std::vector<std::string>& each : paragraphs(result)) std::ranges::move(each, std::back_inserter(lines));
  return lines;
}

void write_json_fields(JsonWriter& json, const ScanResult& result) {
  json.field("ok", result.ok()).field("headline", headline(result)).field("cut_short", result.is_cut_short);
  json.field("operators", result.operators)
      .field("tensors", result.tensors)
      .field("unchecked_tensors", result.unchecked_tensors)
      .field("unlisted", result.unlisted);
  write_fault(json.key("first"), result.first ? &*result.first : nullptr);
  write_fault(json.key("first_nan"), result.first_with_nan());
  write_trace(json, result.first ? trace_of(*result.first) : Trace());
  json.key("non_finite").array([&] {
    for (const Fault& fault : result.faults) write_fault(json, &fault);
  });
  json.key("overwritten").array([&] {
    for (const Fault& fault : result.overwrites) write_fault(json, &fault);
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
  json.field("notes", result.notes).field("errors", result.errors);
}

}  // namespace datadump::analysis
