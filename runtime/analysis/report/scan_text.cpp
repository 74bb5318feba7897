// A ScanResult at the terminal.

#include "runtime/analysis/report/explain.hpp"
#include "runtime/analysis/report/print.hpp"
#include "runtime/analysis/report/scan_report.hpp"
#include "runtime/analysis/report/tensor_text.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

constexpr std::size_t kFindingsShown = 10;

template <class Finding, class RowOf>
void print_list(std::string_view title, Table table, const std::vector<Finding>& findings, bool all, RowOf row_of) {
  if (findings.empty()) return;
  print_line("");
  print_line("{}:", title);
  const std::size_t shown = all ? findings.size() : std::min(findings.size(), kFindingsShown);
  for (const Finding& finding : std::span(findings).first(shown)) table.add(row_of(finding));
  table.print("  ");
  if (shown < findings.size()) print_line("  and {} more; --all lists them", findings.size() - shown);
}

void print_faults(const ScanResult& result, const std::vector<Fault>& faults, std::string_view what, bool all) {
  std::vector<const Fault*> others;
  for (const Fault& fault : faults) {
    if ((all || !fault.is_harmless) && (!result.first || fault.dump != result.first->dump)) others.push_back(&fault);
  }
  print_list(fmt::format("{} {}", counted(others.size(), result.first ? "other operator" : "operator"), what),
             tensor_table({"CAUSE", "VALUES"}), others, all, [](const Fault* fault) {
               const FlaggedTensor& last = fault->tensors.back();
               const std::string_view cause = fault->is_harmless ? "harmless" : name(fault->cause);
               return tensor_row(*fault->dump, *last.tensor, {std::string(cause), values_text(last)});
             });
}

void print_scan(const ScanResult& result, const std::string& run, bool all) {
  for (const std::vector<std::string>& paragraph : paragraphs(result)) print_paragraph(paragraph);
  if (const auto& first = result.first)
    print_next_command(run, {first->dump, first->written ? first->producer : nullptr});
  print_faults(result, result.faults, "with NaN or Inf", all);
  print_faults(result, result.overwrites, "that read overwritten memory", all);
  std::vector<Saturation> saturations = result.saturations;
  std::erase_if(saturations, [&](const Saturation& each) { return each.tensor.is_harmless && !all; });
  print_list(fmt::format("float16 at its limit of 65504, in {}", counted(saturations.size(), "tensor")),
             tensor_table({">MIN", ">MAX"}), saturations, all, [](const Saturation& each) {
               const Statistics& numbers = each.tensor.statistics;
               return tensor_row(*each.dump, *each.tensor.tensor, {number_text(numbers.min), number_text(numbers.max)});
             });
  print_list(
      counted(result.overflows.size(), "recorded overflow"), tensor_table({"UNIT", ">STREAM", ">TASK", "STATUS"}),
      result.overflows, all, [](const RecordedOverflow& each) {
        const Overflow& overflow = each.overflow;
        return tensor_row(
            *each.record->place, each.culprit != nullptr ? each.culprit->op_name : "(not dumped)",
            each.culprit != nullptr ? each.culprit->op_type : "", "",
            {std::string(overflow.unit), std::to_string(overflow.task.stream_id), std::to_string(overflow.task.task_id),
             fmt::format("{:#x} {}", fmt::join(overflow.status, ","), fmt::join(overflow.meanings, "; "))});
      });
  if (result.unchecked_tensors > 0) {
    print_line("{} could not be checked: the type has no established values, or the statistics do not tell.",
               counted(result.unchecked_tensors, "tensor"));
  }
}

void print_traces(const ScanResult& result, const std::string& pattern) {
  const store::Filter filter{.op_names = {pattern}};
  bool any = false;
  const auto explain = [&](const store::Dump& dump, const FlaggedTensor& flagged) {
    const bool is_named = result.first ? &dump == result.first->dump : !any;
    if (pattern.empty() ? !is_named : !filter.keeps(dump)) return;
    print_trace(fmt::format("Rules for {} of {}, which is {}:", flagged.tensor->slot(), store::operator_text(dump),
                            flagged.is_harmless ? "harmless" : "harmful"),
                flagged.trace);
    any = true;
  };
  for (const auto* faults : {&result.faults, &result.overwrites}) {
    for (const Fault& fault : *faults) {
      for (const FlaggedTensor& flagged : fault.tensors) explain(*fault.dump, flagged);
    }
  }
  for (const Saturation& each : result.saturations) explain(*each.dump, each.tensor);
  if (!any) print_line("No such operator has a finding, so there is nothing to explain.");
}

}  // namespace

int print(const ScanResult& result, const PrintOptions& options) {
  print_notes(result.notes);
  if (options.as_json) {
    JsonWriter json(stdout);
    json.object([&] { write_json_fields(json, result); });
  } else {
    print_scan(result, options.run, options.all);
    if (options.explain) print_traces(result, *options.explain);
  }
  return print_errors(result.errors, result.has_findings() ? kExitFinding : kExitFine);
}

}  // namespace datadump::analysis
