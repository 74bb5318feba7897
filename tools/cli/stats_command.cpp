#include "runtime/commands/summaries.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "tools/cli/run_source.hpp"

namespace datadump::cli {
namespace {

class StatsCommand final : public ListingCommand {
 public:
  void declare(Flags& flags) override {
    declare_source(flags);
    flags.footer(R"(Examples:
  datadump stats dumps --op 'attention/*' --step 2
  datadump stats dumps --json > statistics.json)");
  }

 private:
  int read(const store::Run& run, const store::Filter& filter) override {
    const auto all = analysis::summarize(run, filter, terminal_progress());
    if (!all) return fail(all.error());
    print_notes(all->notes);
    as_json() ? print_json(all->tensors) : print_table(all->tensors);
    return print_errors(all->errors, kExitFine);
  }

  static void print_json(const std::vector<analysis::TensorSummary>& tensors) {
    JsonWriter json(stdout);
    json.array([&] {
      for (const analysis::TensorSummary& each : tensors) json.object([&] { analysis::write_json_fields(json, each); });
    });
  }

  static void print_table(const std::vector<analysis::TensorSummary>& tensors) {
    Table table = tensor_table({"DTYPE", "SHAPE", ">MIN", ">MAX", ">MEAN", ">NAN", ">-INF", ">+INF"});
    for (const analysis::TensorSummary& each : tensors) {
      const store::Tensor& tensor = *each.tensor;
      const Statistics numbers = each.statistics.value_or(Statistics());
      const auto count = [&](std::uint64_t value) {
        return each.statistics && tensor.counts_known ? std::to_string(value) : "-";
      };
      table.add(
          tensor_row(*each.dump, tensor,
                     {store::type_label(tensor.data_type), shape_text(store::logical_shape(tensor)),
                      number_text(numbers.min), number_text(numbers.max), number_text(numbers.mean),
                      count(numbers.nans), count(numbers.negative_infinities), count(numbers.positive_infinities)}));
    }
    table.print();
  }
};

}  // namespace

std::unique_ptr<Command> make_stats_command() { return std::make_unique<StatsCommand>(); }

}  // namespace datadump::cli
