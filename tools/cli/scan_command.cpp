#include <algorithm>

#include "runtime/analysis/report/scan_job.hpp"
#include "runtime/analysis/report/scan_report.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/run_source.hpp"

namespace datadump::cli {
namespace {

using analysis::Fault;
using analysis::FlaggedTensor;
using analysis::ScanResult;

constexpr std::size_t kFindingsShown = 10;

template <class AnyFault>
void print_fault(const AnyFault& fault) {
  print_line("  {}", analysis::explanation(fault));
  if (fault.dump->source) print_line("  Called at {}", *fault.dump->source);
  for (const FlaggedTensor& flagged : fault.tensors) print_line("  {}", analysis::tensor_text(flagged));
  print_line("  {}", *fault.dump->file);
}

class ScanCommand final : public PathCommand {
 public:
  void declare(Flags& flags) override {
    declare_source(flags);
    flags.flag("--strict", strict_, "Count every NaN and Inf, also a mask and others that hurt nothing");
    flags.option("--html", "FILE", html_, "Write a report with a plot of magnitudes");
    flags.flag("--all", all_, "List every finding, also harmless ones and those after the first ten");
    flags.footer(R"(Exit status 1 for NaN, Inf or float16 at its limit unless they are harmless, for overwritten
memory, and for an overflow record.

Examples:
  datadump scan dumps
  datadump scan dumps --step 100-200 --json)");
  }

 private:
  int run_on(const store::OpenOptions& options, const store::Filter& filter) override {
    const auto result = analysis::run_job(analysis::ScanJob{path(), options, filter, strict_, all_, html_});
    if (!result) return fail(result.error());
    print_notes(result->notes);
    as_json() ? print_json(*result) : print_text(*result);
    return print_errors(result->errors, result->has_findings() ? kExitFinding : kExitFine);
  }

  template <class Finding, class RowOf>
  void print_list(std::string_view title, Table table, const std::vector<Finding>& findings, RowOf row_of) const {
    if (findings.empty()) return;
    print_line("");
    print_line("{}:", title);
    const std::size_t shown = all_ ? findings.size() : std::min(findings.size(), kFindingsShown);
    for (const Finding& finding : std::span(findings).first(shown)) table.add(row_of(finding));
    table.print("  ");
    if (shown < findings.size()) print_line("  and {} more; --all lists them", findings.size() - shown);
  }

  void print_faults(const ScanResult& result, const std::vector<Fault>& faults, std::string_view what) const {
    std::vector<const Fault*> others;
    for (const Fault& fault : faults) {
      if ((all_ || !fault.is_harmless) && (!result.first || fault.dump != result.first->dump)) others.push_back(&fault);
    }
    print_list(fmt::format("{} {}", counted(others.size(), result.first ? "other operator" : "operator"), what),
               tensor_table({"CAUSE", "VALUES"}), others, [](const Fault* fault) {
                 const FlaggedTensor& last = fault->tensors.back();
                 const std::string_view cause = fault->is_harmless ? "harmless" : name(fault->cause);
                 return tensor_row(*fault->dump, *last.tensor, {std::string(cause), analysis::values_text(last)});
               });
  }

  void print_text(const ScanResult& result) const {
    print_line("{}", analysis::headline(result));
    if (const auto& first = result.first) {
      print_fault(*first);
      if (const Fault* with_nan = result.first_with_nan(); with_nan != nullptr && with_nan->dump != first->dump) {
        print_line("First NaN: {}", store::operator_text(*with_nan->dump));
        print_fault(*with_nan);
      }
      print_next_command(path(), {first->dump, first->written ? first->producer : nullptr});
    }
    print_faults(result, result.faults, "with NaN or Inf");
    print_faults(result, result.overwrites, "that read overwritten memory");
    std::vector<analysis::Saturation> saturations = result.saturations;
    std::erase_if(saturations, [&](const analysis::Saturation& each) { return each.tensor.is_harmless && !all_; });
    print_list(
        fmt::format("float16 at its limit of 65504, in {}", counted(saturations.size(), "tensor")),
        tensor_table({">MIN", ">MAX"}), saturations, [](const analysis::Saturation& each) {
          const Statistics& numbers = each.tensor.statistics;
          return tensor_row(*each.dump, *each.tensor.tensor, {number_text(numbers.min), number_text(numbers.max)});
        });
    print_list(counted(result.overflows.size(), "recorded overflow"),
               tensor_table({"UNIT", ">STREAM", ">TASK", "STATUS"}), result.overflows,
               [](const analysis::RecordedOverflow& each) {
                 const Overflow& overflow = each.overflow;
                 return tensor_row(
                     *each.record->place, each.culprit != nullptr ? each.culprit->op_name : "(not dumped)",
                     each.culprit != nullptr ? each.culprit->op_type : "", "",
                     {std::string(overflow.unit), std::to_string(overflow.task.stream_id),
                      std::to_string(overflow.task.task_id),
                      fmt::format("{:#x} {}", fmt::join(overflow.status, ","), fmt::join(overflow.meanings, "; "))});
               });
    if (result.unchecked_tensors > 0) {
      print_line("{} could not be checked: the type has no established values, or the statistics do not tell.",
                 counted(result.unchecked_tensors, "tensor"));
    }
  }

  static void print_json(const ScanResult& result) {
    JsonWriter json(stdout);
    json.object([&] { analysis::write_json_fields(json, result); });
  }

  std::string html_;
  bool strict_ = false;
  bool all_ = false;
};

}  // namespace

std::unique_ptr<Command> make_scan_command() { return std::make_unique<ScanCommand>(); }

}  // namespace datadump::cli
