// The command line of `datadump`.
#include <cstdio>
#include <exception>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "runtime/support/log.hpp"
#include "tools/cli/commands.hpp"

namespace datadump::cli {
namespace {

constexpr const char* kRunExample = R"(Example:
  echo '{"tasks": [{"name": "add", "inputs": ["a.npy", "b.npy"], "outputs": ["sum.npy"]}]}' > plan.json
  datadump run plan.json -o dumps

Keys of a plan:   model, model_id, steps, mode (input, output, all), data (tensor, stats), library, tensors, tasks
Keys of a tensor: file (one .npy, or one for each step), dtype, shape, format
Keys of a task:   name, type, kernel, inputs, outputs, tiling, workspace, stream, blocks, dump)";

int dispatch(int argc, char** argv) {
  CLI::App app("Dumps the tensors of a running model, operator by operator.", "datadump");
  app.set_version_flag("--version", "datadump " DATADUMP_VERSION);
  app.require_subcommand(0, 1);  // with a minimum of 1, CLI11 would not name a misspelt command

  RunOptions run_options;
  CLI::App* run_command = app.add_subcommand("run", "Run a plan's tasks on the software device, and dump them");
  run_command->add_option("PLAN", run_options.plan, "The plan, a JSON file")->required();
  run_command->add_option("-o,--output", run_options.output, "The directory to dump into")
      ->required()
      ->type_name("DIR");
  run_command->add_option("--plugin", run_options.plugin, "Use this plugin instead of our own")->type_name("FILE");
  run_command->add_flag("--json", run_options.json, "Print the result as JSON");
  run_command->footer(kRunExample);

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version
    log_to_stderr(Severity::error, std::string(error.what()) + "; see datadump --help");
    return kExitNotDone;
  }
  return run(run_options);
}

}  // namespace
}  // namespace datadump::cli

int main(int argc, char** argv) {
  try {
    const int status = datadump::cli::dispatch(argc, argv);
    if (std::fflush(stdout) == 0) return status;
    datadump::log_to_stderr(datadump::Severity::error, "cannot write to standard output");
  } catch (const std::exception& error) {
    datadump::log_to_stderr(datadump::Severity::error, error.what());
  }
  return datadump::cli::kExitNotDone;
}
