#include <filesystem>

#include <fmt/format.h>

#include "runtime/executor/acl_json.hpp"
#include "runtime/support/json_writer.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/debug_output.hpp"
#include "tools/cli/own_files.hpp"
#include "tools/simulator/plan/execute_plan.hpp"
#include "tools/simulator/plan/record_plan.hpp"
#include "tools/simulator/plan/run_plan.hpp"
#include "tools/simulator/plan/tracer.hpp"

namespace datadump::cli {
namespace {

std::filesystem::path own_plugin() { return own_file(abi::kLibrary, std::filesystem::path("plugin") / abi::kLibrary); }

void print_execution(const plan::Execution& execution, const DebugOutput& debug) {
  const executor::Report& report = execution.report;
  const bool only_exception = report.files == (execution.exception_dump ? 1 : 0);
  fmt::print("{} of {}{}\n", counted(report.files, "file"), counted(execution.steps, "step"),
             only_exception ? "" : " in " + printable(report.directories.front()));
  if (report.overflows > 0) {
    fmt::print("{}, the first in {}\n", counted(report.overflows, "overflow"), printable(report.first_overflow));
  }
  if (execution.exception_dump) fmt::print("the failed task is in {}\n", printable(*execution.exception_dump));
  debug.print_directory();
}

void print_execution_as_json(const plan::Execution& execution, const DebugOutput& debug) {
  const executor::Report& report = execution.report;
  JsonWriter json(stdout);
  json.object([&] {
    json.field("directory", report.directories.empty() ? std::nullopt : std::optional(report.directories.front()));
    json.field("files", report.files).field("steps", execution.steps).field("failed_dumps", report.failures);
    json.field("overflows", report.overflows);
    json.field("first_overflow", report.overflows == 0 ? std::nullopt : std::optional(report.first_overflow));
    json.field("exception_dump", execution.exception_dump).field("unmatched", report.unmatched);
    debug.write_directory(json);
  });
}

class RunCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.argument("PLAN", plan_, "The plan, a JSON file");
    flags.option("-o,--output", "DIR", output_, "The directory to dump into; with --config, in place of its dump_path");
    flags.option("--plugin", "FILE", plugin_, "Use this plugin instead of our own");
    flags.option("--config", "FILE", config_, "Dump what this acl.json selects, as a graph executor would")
        .excludes("--plugin");
    flags
        .option("--kernel-data", "KINDS", kernel_data_,
                "The debug records to save, such as printf,assert; by default all")
        .excludes("--config");
    flags.flag("--tdump", tdump_, "Write a .tdump file for each operand instead, as PyPTO does").excludes("--config");
    flags.option("--trace", "DIR", trace_, "Also write an operation trace, for datadump trace");
    debug_.declare(flags);
    flags.json(json_).footer(R"(Example:
  echo '{"tasks": [{"name": "add", "inputs": ["a.npy", "b.npy"], "outputs": ["sum.npy"]}]}' > plan.json
  datadump run plan.json -o dumps
  datadump run plan.json --config acl.json

Keys of a plan:   model, model_id, steps, mode (input, output, all), data (tensor, stats), library, tensors, tasks
Keys of a tensor: file (one .npy, or one for each step), dtype, shape, format
Keys of a task:   name, type, kernel, inputs, outputs, tiling, workspace, stream, blocks, sub_blocks, core, dump,
                  and for --config: fused, collective, tiling_key)");
  }

  int run() override {
    if (const auto settings = capture::Settings::from_environment(); !settings) return fail(settings.error());
    const int status = config_.empty() ? run_through_plugin() : run_as_executor();
    const Outcome traced = tracer_ ? tracer_->outcome() : Outcome();
    return traced ? status : fail(traced);
  }

 private:
  Outcome start_trace(const plan::Plan& plan) {
    return trace_.empty() ? Outcome() : tracer_.emplace(plan).open(trace_);
  }
  softdev::TaskObserver* observer() { return tracer_ ? &*tracer_ : nullptr; }

  [[nodiscard]] int run_through_plugin() {
    if (output_.empty()) return fail("--output needs the name of a directory, unless --config is given");
    auto plan = plan::read_plan(plan_);
    if (!plan) return fail(plan.error());
    if (const Outcome started = debug_.start(plan->library, json_, output_, kernel_data_); !started)
      return fail(started);
    if (const Outcome started = start_trace(*plan); !started) return fail(started);

    softdev::Runtime runtime(
        {.plugin = {.library = plugin_.empty() ? own_plugin() : std::filesystem::absolute(plugin_)},
         .cores = debug_.cores(),
         .observer = observer()});
    const auto summary = (tdump_ ? plan::record_plan : plan::run_plan)(*plan, output_, runtime);
    const bool drained = debug_.finish();
    if (!summary) return fail(summary.error());

    if (json_) {
      JsonWriter json(stdout);
      json.object([&] {
        json.field("directory", summary->directory).field("files", summary->files).field("steps", plan->steps);
        debug_.write_directory(json);
      });
    } else {
      fmt::print("{} of {} in {}\n", counted(summary->files, "file"), counted(plan->steps, "step"),
                 printable(summary->directory));
      debug_.print_directory();
    }
    return drained ? kExitFine : kExitNotDone;
  }

  [[nodiscard]] int run_as_executor() {
    const executor::Verdict verdict = executor::read_acl_json(config_, {.path = output_});
    verdict.log(config_, log_to_stderr);
    if (verdict.refusal) return kExitNotDone;
    auto plan = plan::read_plan(plan_);
    if (!plan) return fail(plan.error());
    const std::string kinds = fmt::to_string(fmt::join(verdict.config.kernel_data, ","));
    if (const Outcome started = debug_.start(plan->library, json_, verdict.config.path, kinds); !started)
      return fail(started);
    if (const Outcome started = start_trace(*plan); !started) return fail(started);

    softdev::Runtime runtime({.plugin = {.library = own_plugin()}, .cores = debug_.cores(), .observer = observer()});
    const plan::Execution execution = plan::execute_plan(*plan, verdict.config, runtime);
    const bool drained = debug_.finish();
    json_ ? print_execution_as_json(execution, debug_) : print_execution(execution, debug_);
    if (!execution.outcome) return fail(execution.outcome);
    if (execution.report.failures > 0 || !drained) return kExitNotDone;
    return execution.report.overflows > 0 ? kExitFinding : kExitFine;
  }

  std::string config_;
  std::string plan_;
  std::string output_;
  std::string plugin_;  // empty for the one that came with this program
  std::string kernel_data_ = "all";
  std::string trace_;
  std::optional<plan::Tracer> tracer_;
  DebugOutput debug_;
  bool tdump_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace datadump::cli
