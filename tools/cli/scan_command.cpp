#include <algorithm>

#include "runtime/analysis/report/scan_report.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/run_source.hpp"

namespace datadump::cli {
namespace {

using analysis::Fault;
using analysis::FlaggedTensor;
using analysis::ScanResult;

constexpr std::size_t kFindingsShown = 10;

std::string non_finite_text(const FlaggedTensor& flagged) {
  const Statistics& numbers = flagged.statistics;
  if (!flagged.tensor->counts_known) {
    return fmt::format("min {}, max {}, mean {}", number_text(numbers.min), number_text(numbers.max),
                       number_text(numbers.mean));
  }
  std::vector<std::string> parts;
  for (const auto& [count, what] : {std::pair(numbers.nans, "NaN"), std::pair(numbers.positive_infinities, "+Inf"),
                                    std::pair(numbers.negative_infinities, "-Inf")}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, what));
  }
  return fmt::format("{} of {}", fmt::join(parts, " and "), numbers.count);
}

void print_fault(const Fault& fault) {
  print_line("  {}", analysis::explanation(fault));
  for (const FlaggedTensor& flagged : fault.tensors) {
    std::string places;
    for (const Shape& at : flagged.coordinates) places += (places.empty() ? ", first at " : " ") + shape_text(at);
    const store::Tensor& tensor = *flagged.tensor;
    print_line("  {} {} {}: {}{}{}", tensor.slot(), store::type_label(tensor.data_type),
               shape_text(store::logical_shape(tensor)), non_finite_text(flagged), places,
               store::may_include_padding(tensor) ? " (padding may be among them)" : "");
  }
  print_line("  {}", *fault.dump->file);
}

class ScanCommand final : public RunReader {
 public:
  void declare(Flags& flags) override {
    declare_source(flags);
    flags.flag("--all", all_, "List every finding, not only the first ten of each kind");
    flags.footer(R"(Exit status 1 for NaN, Inf, float16 at its limit, or an overflow record.

Examples:
  datadump scan dumps
  datadump scan dumps --step 100-200 --json)");
  }

 private:
  [[nodiscard]] store::IsUnremarkable skippable(const store::Filter& filter) const override {
    return filter.keeps_all() ? analysis::is_unremarkable : nullptr;
  }

  int read(const store::Run& run, const store::Filter& filter) override {
    const auto result = analysis::scan(run, filter, terminal_progress());
    if (!result) return fail(result.error());
    as_json() ? print_json(*result) : print_text(*result);
    return print_errors(result->errors, result->has_findings() ? kExitFinding : kExitFine);
  }

  template <class Finding, class RowOf>
  void print_list(std::string_view title, Table table, std::span<const Finding> findings, RowOf row_of) const {
    if (findings.empty()) return;
    print_line("");
    print_line("{}:", title);
    const std::size_t shown = all_ ? findings.size() : std::min(findings.size(), kFindingsShown);
    for (const Finding& finding : findings.first(shown)) table.add(row_of(finding));
    table.print("  ");
    if (shown < findings.size()) print_line("  and {} more; --all lists them", findings.size() - shown);
  }

  void print_text(const ScanResult& result) const {
    print_line("{}", analysis::headline(result));
    if (!result.faults.empty()) {
      print_fault(result.faults[0]);
      if (const Fault* with_nan = result.first_with_nan(); with_nan != nullptr && with_nan != result.faults.data()) {
        print_line("First NaN: {}", store::operator_text(*with_nan->dump));
        print_fault(*with_nan);
      }
      print_list(
          fmt::format("{} with NaN or Inf", counted(result.faults.size() - 1, "later operator")),
          tensor_table({"CAUSE", "VALUES"}), std::span(result.faults).subspan(1), [](const Fault& fault) {
            const FlaggedTensor& last = fault.tensors.back();
            return tensor_row(*fault.dump, *last.tensor, {std::string(name(fault.cause)), non_finite_text(last)});
          });
    }
    print_list(
        fmt::format("float16 at its limit of 65504, in {}", counted(result.saturations.size(), "tensor")),
        tensor_table({">MIN", ">MAX"}), std::span(result.saturations), [](const analysis::Saturation& each) {
          const Statistics& numbers = each.tensor.statistics;
          return tensor_row(*each.dump, *each.tensor.tensor, {number_text(numbers.min), number_text(numbers.max)});
        });
    print_list(counted(result.overflows.size(), "recorded overflow"),
               tensor_table({"UNIT", ">STREAM", ">TASK", "STATUS"}), std::span(result.overflows),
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

  bool all_ = false;
};

}  // namespace

std::unique_ptr<Command> make_scan_command() { return std::make_unique<ScanCommand>(); }

}  // namespace datadump::cli
