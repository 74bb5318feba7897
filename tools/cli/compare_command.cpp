#include <algorithm>

#include "runtime/analysis/report/compare_job.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/run_source.hpp"

namespace datadump::cli {
namespace {

using analysis::Comparison;
using analysis::Row;
using analysis::Verdict;

constexpr std::size_t kRowsShown = 20;

std::vector<std::string> table_row(const Row& row) {
  const auto& metrics = row.judgement.metrics;
  const auto metric = [&](double Metrics::*value) { return metrics ? number_text(*metrics.*value) : ""; };
  const bool has_divergence = metrics && metrics->distribution;
  return tensor_row(*row.pair.subject().dump->place, row.op_name(), row.op_type(), row.slot(),
                    {std::string(name(row.judgement.verdict)), metric(&Metrics::cosine_similarity),
                     metric(&Metrics::relative_euclidean_distance), metric(&Metrics::max_absolute_error),
                     has_divergence ? number_text(metrics->distribution->kl_divergence) : "", row.judgement.reason});
}

void print_finding(const Row& row) {
  const analysis::Judgement& judgement = row.judgement;
  print_line("  {} {} {}: {}", row.slot(), store::type_label(row.pair.actual.tensor->data_type),
             shape_text(judgement.shape), judgement.reason);
  if (!judgement.metrics) return;
  print_line(
      "  cosine {}, distance {}, max error {}; allowed {:.3g} + {:.3g} x |golden|",
      number_text(judgement.metrics->cosine_similarity), number_text(judgement.metrics->relative_euclidean_distance),
      number_text(judgement.metrics->max_absolute_error), judgement.tolerance.absolute, judgement.tolerance.relative);
  Table table({"WORST AT", ">RUN", ">GOLDEN"});
  for (const analysis::WorstElement& each : judgement.worst) {
    // Six digits, unless those would hide the difference.
    const bool look_alike = number_text(each.actual) == number_text(each.golden);
    const auto text = [&](const Number& number) {
      return look_alike ? std::visit([](auto value) { return fmt::to_string(value); }, number) : number_text(number);
    };
    table.add({shape_text(each.coordinates), text(each.actual), text(each.golden)});
  }
  table.print("  ");
}

void print_summary(const Comparison& comparison) {
  print_line("{}", analysis::headline(comparison));
  if (comparison.first_mismatch) print_line("  {}", analysis::explanation(comparison));
  if (const auto blamed = comparison.culprit ? comparison.culprit : comparison.first_mismatch)
    print_finding(comparison.rows[*blamed]);
  if (comparison.culprit && comparison.culprit != comparison.first_mismatch) {
    const Row& first = comparison.rows[*comparison.first_mismatch];
    print_line("The first difference of all is earlier, in {} of {}.", first.slot(), analysis::operator_text(first));
  }
  std::vector<std::string> counts;
  for (const Verdict verdict : analysis::kVerdicts) {
    if (const std::size_t count = comparison.count(verdict); count > 0)
      counts.push_back(fmt::format("{} {}", count, name(verdict)));
  }
  print_line("{}: {}", counted(comparison.rows.size(), "tensor"), fmt::join(counts, ", "));
}

class CompareCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.argument("RUN", actual_, "The dumps under test: a directory or a file");
    flags.argument("GOLDEN", golden_, "The dumps, or the .npy files, that are right");
    flags.option("--graph", "FILE", graph_, "The compiled model as JSON, to pair fused operators");
    flags.option("--metrics", "LIST", metrics_, "basic, all, or names and numbers of metrics");
    flags.option("--rtol", "X", criteria_.relative, "The relative tolerance, instead of the data type's");
    flags.option("--atol", "X", criteria_.absolute, "The absolute tolerance");
    flags.flag("--allow-unpaired", allow_unpaired_, "Do not fail for a tensor without a partner");
    flags.option("--csv", "FILE", csv_, "Write every tensor's metrics");
    flags.option("--html", "FILE", html_, "Write a report with a plot and histograms");
    flags.flag("--all", all_, "List every tensor, also those that match");
    filter_flags_.declare(flags);
    flags.option("--graph-id", "LIST", graph_ids_, "Only the operators with these ids in the graph");
    flags.json(json_).footer(R"(Exit status 1 for a mismatch or a tensor without a partner.
A call with msaccucmp's -m is taken in msaccucmp's spelling: -g -f -out -alg -s -op -i -o.

Examples:
  datadump compare npu_dumps cpu_dumps --html report.html
  datadump compare dumps golden_npy --graph model.json --allow-unpaired)");
  }

  int run() override {
    const auto metrics = analysis::parse_metric_set(metrics_);
    if (!metrics) return fail(metrics.error().in("--metrics"));
    const auto filter = filter_flags_.filter();
    if (!filter) return fail(filter.error());
    const auto graph_ids = ranges_of("--graph-id", graph_ids_);
    if (!graph_ids) return fail(graph_ids.error());
    if (!graph_ids->empty() && graph_.empty()) return fail("--graph-id needs --graph");
    const auto compared =
        analysis::run_job({actual_,
                           golden_,
                           graph_,
                           csv_,
                           html_,
                           *metrics,
                           {*filter, nullptr, *graph_ids, criteria_, terminal_progress(), allow_unpaired_}});
    if (!compared) return fail(compared.error());

    const Comparison& comparison = compared->comparison;
    print_notes(comparison.notes);
    json_ ? print_json(comparison) : print_text(comparison);
    return print_errors(comparison.errors, comparison.has_findings() ? kExitFinding : kExitFine);
  }

 private:
  static void print_json(const Comparison& comparison) {
    JsonWriter json(stdout);
    json.object([&] { analysis::write_json_fields(json, comparison); });
  }

  template <class Wanted>
  void print_rows(const Comparison& comparison, Wanted wanted) const {
    Table table = tensor_table({"VERDICT", ">COSINE", ">DISTANCE", ">MAX ERROR", ">KL", "REMARK"});
    std::size_t count = 0;
    for (const Row& row : comparison.rows) {
      if (wanted(row.judgement) && (++count <= kRowsShown || all_)) table.add(table_row(row));
    }
    if (count == 0) return;
    print_line("");
    table.print();
    if (count > kRowsShown && !all_) print_line("and {} more; --all lists them", count - kRowsShown);
  }

  void print_text(const Comparison& comparison) const {
    using analysis::Judgement;
    print_summary(comparison);
    if (all_) return print_rows(comparison, [](const Judgement&) { return true; });
    print_rows(comparison, [](const Judgement& each) { return each.verdict == Verdict::mismatch; });
    print_rows(comparison, [](const Judgement& each) { return each.verdict == Verdict::unpaired; });
    print_rows(comparison,
               [](const Judgement& each) { return each.verdict == Verdict::match && !each.reason.empty(); });
  }

  std::string actual_;
  std::string golden_;
  std::string graph_;
  std::string metrics_ = "basic";
  std::string csv_;
  std::string html_;
  std::vector<std::string> graph_ids_;
  analysis::Criteria criteria_;
  FilterFlags filter_flags_;
  bool allow_unpaired_ = false;
  bool all_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace datadump::cli
