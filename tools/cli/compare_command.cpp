#include "runtime/analysis/report/print.hpp"
#include "runtime/commands/compare_job.hpp"
#include "tools/cli/run_source.hpp"

namespace datadump::cli {
namespace {

class CompareCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.argument("RUN", actual_, "The dumps under test: a directory or a file");
    flags.argument("GOLDEN", golden_, "The dumps or arrays that are right");
    flags.option("--graph", "FILE", graph_, "The compiled model as JSON, to pair fused operators");
    flags.option("--metrics", "LIST", metrics_, "basic, all, or names and numbers of metrics");
    flags.option("--rtol", "X", criteria_.relative, "The relative tolerance, instead of the data type's");
    flags.option("--atol", "X", criteria_.absolute, "The absolute tolerance");
    flags.flag("--allow-unpaired", allow_unpaired_, "Do not fail for a tensor without a partner");
    flags.flag("--crop", crop_, "Where one side is padded, compare what both have");
    type_flags_.declare(flags);
    flags.option("--csv", "FILE", csv_, "Write every tensor's metrics");
    flags.option("--html", "FILE", html_, "Write a report that shows the evidence");
    flags.explain(explain_);
    flags.flag("--all", all_, "List every tensor, also those that match");
    filter_flags_.declare(flags);
    flags.option("--exclude", "GLOB", excluded_, "Neither show nor blame these operators");
    flags.option("--graph-id", "LIST", graph_ids_, "Only the operators with these ids in the graph");
    flags.json(json_).footer(R"(Exit status 1 for a difference that matters, or a tensor without a partner.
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
    const auto types = type_flags_.open_options();
    if (!types) return fail(types.error());
    // It is left to the exit: to free a long run piece by piece takes a tenth of the time.
    static const Result<analysis::ComparedRuns>* kept = nullptr;
    kept = new auto(analysis::run_job(
        {actual_,
         golden_,
         graph_,
         csv_,
         html_,
         *metrics,
         {*filter, nullptr, *graph_ids, criteria_, terminal_progress(), allow_unpaired_, excluded_, crop_},
         types->data_type,
         types->shape}));
    const auto& compared = *kept;
    return compared ? analysis::print(compared->comparison, {actual_, json_, all_, explain_}) : fail(compared.error());
  }

 private:
  std::string actual_;
  std::string golden_;
  std::string graph_;
  std::string metrics_ = "basic";
  std::string csv_;
  std::string html_;
  std::vector<std::string> excluded_;
  std::vector<std::string> graph_ids_;
  analysis::Criteria criteria_;
  FilterFlags filter_flags_;
  bool allow_unpaired_ = false;
  TypeFlags type_flags_;
  bool crop_ = false;
  bool all_ = false;
  std::optional<std::string> explain_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace datadump::cli
