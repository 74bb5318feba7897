#include <algorithm>

#include "runtime/commands/summaries.hpp"
#include "runtime/kernel/ring/print.hpp"
#include "runtime/store/dump_json.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/run_source.hpp"
#include "tools/cli/show.hpp"

namespace datadump::cli {
namespace {

using analysis::TensorSummary;
using store::Dump;
using store::Tensor;

void print_head(const Dump& dump) {
  print_line("{}", store::operator_text(dump));
  std::string ids;
  for (const auto& [what, id] : {std::pair("task", dump.task_id), std::pair("stream", dump.stream_id),
                                 std::pair("context", dump.context_id), std::pair("thread", dump.thread_id)}) {
    if (id) ids += fmt::format(", {} {}", what, *id);
  }
  print_line("  {}: {} file{}", *dump.file, name(dump.kind), ids);
  for (const auto& [key, value] : dump.attributes) print_line("  {}: {}", key, value);
}

void print_description(const TensorSummary& summary) {
  const Tensor& tensor = *summary.tensor;
  const Shape shape = store::logical_shape(tensor);
  std::string line = tensor.slot();
  if (tensor.is_operand()) {
    line += fmt::format(" {} {}, {}", store::type_label(tensor.data_type), shape_text(shape),
                        format_label(tensor.geometry.format));
  }
  if (shape != tensor.geometry.shape) line += ' ' + shape_text(tensor.geometry.shape);
  line += ", " + counted(tensor.size, "byte");
  if (tensor.address != 0) line += fmt::format(" at {:#x}", tensor.address);
  if (!tensor.original_name.empty())
    line += fmt::format(", output {} of {} before fusion", tensor.original_index, tensor.original_name);
  print_line("  {}", line);

  if (!summary.statistics || summary.statistics->count == 0) return;
  const Statistics& numbers = *summary.statistics;
  const std::string counts =
      fmt::format(", {} NaN, {} -Inf, {} +Inf", numbers.nans, numbers.negative_infinities, numbers.positive_infinities);
  print_line("    min {}, max {}, mean {}{}", number_text(numbers.min), number_text(numbers.max),
             number_text(numbers.mean),
             numbers.nans + numbers.negative_infinities + numbers.positive_infinities > 0 ? counts : "");
}

class ShowCommand final : public ListingCommand {
 public:
  void declare(Flags& flags) override {
    declare_source(flags);
    flags.option("--slice", "INDEX", slice_, "Print these elements, such as 0,2:5,-1; ':' is all of them");
    flags.flag("--stored", choice_.stored, "Index the stored layout, with its padding");
    flags.footer(R"(PATH may also be a dump info or a kernel's debug records, which is decoded.

Examples:
  datadump show MatMul.fc1.3.2.1700000000000000
  datadump show dumps --op fc1 --step 2 --side output --slice 3,0:8)");
  }

  int run() override {
    if (!slice_.empty()) choice_.slice = slice_;
    if (ring::is_kernel_file(path())) {
      const auto tally = (as_json() ? ring::list_records_as_json : ring::list_records)(path(), stdout, log_to_stderr);
      return !tally ? fail(tally.error()) : tally->errors > 0 ? kExitNotDone : kExitFine;
    }
    if (const auto status = show_dump_info(path(), as_json())) return *status;
    return ListingCommand::run();
  }

 private:
  int read(const store::Run& run, const store::Filter& filter) override {
    auto all = analysis::summarize(run, filter, terminal_progress());
    if (!all) return fail(all.error());
    print_notes(all->notes);
    errors_ = std::move(all->errors);

    JsonWriter json(stdout);
    const auto show_all = [&] {
      std::span<const TensorSummary> rest(all->tensors);
      for (const Dump* dump : all->dumps) {
        const std::span own(rest.begin(),
                            std::ranges::find_if(rest, [&](const TensorSummary& each) { return each.dump != dump; }));
        as_json() ? write_dump(json, *dump, own) : print_dump(*dump, own);
        rest = rest.subspan(own.size());
      }
    };
    as_json() ? static_cast<void>(json.array(show_all)) : show_all();
    return print_errors(errors_, kExitFine);
  }

  void check(const Outcome& outcome) {
    if (!outcome) errors_.push_back(outcome.reason());
  }

  // Calls one of the two with what a tensor holds, if it holds anything that can be read.
  template <class ShowRecord, class ShowValues>
  void show_content(const TensorSummary& summary, ShowRecord show_record, ShowValues show_values) {
    const Tensor& tensor = *summary.tensor;
    if (!tensor.problem.empty() || !tensor.storage.file) return;
    if (!summary.dump->is_overflow_record() || tensor.role != store::Role::output) return check(show_values(tensor));
    const auto record = store::read_overflow_record(tensor);
    record ? show_record(*record) : check(record.error());
  }

  void print_dump(const Dump& dump, std::span<const TensorSummary> tensors) {
    if (!dump.problem.empty()) return;
    print_head(dump);
    const auto print_record = [](const OverflowRecord& record) {
      for (const Overflow& each : record.overflows()) {
        print_line("  {} overflowed in task {} of stream {}, model {}: status {:#x}", each.unit, each.task.task_id,
                   each.task.stream_id, each.task.model_id, fmt::join(each.status, ","));
        for (const std::string_view meaning : each.meanings) print_line("    {}", meaning);
      }
    };
    for (const TensorSummary& summary : tensors) {
      if (!dump.is_overflow_record()) print_description(summary);
      show_content(summary, print_record, [&](const Tensor& tensor) { return print_values(tensor, choice_); });
    }
  }

  void write_dump(JsonWriter& json, const Dump& dump, std::span<const TensorSummary> tensors) {
    json.object([&] {
      store::write_json_fields(json, dump);
      json.key("attributes").object([&] {
        for (const auto& [key, value] : dump.attributes) json.field(key, value);
      });
      json.key("tensors").array([&] {
        for (const TensorSummary& summary : tensors) {
          json.object([&] {
            store::write_json_fields(json, *summary.tensor);
            if (summary.statistics) store::write_json_fields(json, *summary.statistics, *summary.tensor);
            show_content(
                summary, [&](const OverflowRecord& record) { record.write_json(json.key("overflow_record")); },
                [&](const Tensor& tensor) { return write_values(json, tensor, choice_); });
          });
        }
      });
    });
  }

  std::string slice_;
  ValueChoice choice_;
  std::vector<std::string> errors_;
};

}  // namespace

std::unique_ptr<Command> make_show_command() { return std::make_unique<ShowCommand>(); }

}  // namespace datadump::cli
