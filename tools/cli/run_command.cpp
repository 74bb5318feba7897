#include <filesystem>

#include <fmt/format.h>

#include "runtime/support/json_writer.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/plan/run_plan.hpp"

namespace datadump::cli {
namespace {

// By its place beside this program, not by the search path: on an Ascend host that would find CANN's own.
std::filesystem::path own_plugin() {
  const std::filesystem::path here = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::filesystem::path installed = here.parent_path() / DATADUMP_LIBDIR / abi::kLibrary;
  const std::filesystem::path built = here.parent_path().parent_path() / "plugin" / abi::kLibrary;
  return here.filename() == "cli" && exists(built) ? built : installed;
}

class RunCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.argument("PLAN", plan_, "The plan, a JSON file");
    flags.option("-o,--output", "DIR", output_, "The directory to dump into").required();
    flags.option("--plugin", "FILE", plugin_, "Use this plugin instead of our own");
    flags.json(json_).footer(R"(Example:
  echo '{"tasks": [{"name": "add", "inputs": ["a.npy", "b.npy"], "outputs": ["sum.npy"]}]}' > plan.json
  datadump run plan.json -o dumps

Keys of a plan:   model, model_id, steps, mode (input, output, all), data (tensor, stats), library, tensors, tasks
Keys of a tensor: file (one .npy, or one for each step), dtype, shape, format
Keys of a task:   name, type, kernel, inputs, outputs, tiling, workspace, stream, blocks, dump)");
  }

  int run() override {
    if (output_.empty()) return fail("the output directory has no name");
    auto plan = plan::read_plan(plan_);
    if (!plan) return fail(plan.error());

    softdev::Runtime runtime(
        {.plugin = {.library = plugin_.empty() ? own_plugin() : std::filesystem::absolute(plugin_)}});
    const auto summary = plan::run_plan(*plan, output_, runtime);
    if (!summary) return fail(summary.error());

    if (json_) {
      JsonWriter json(stdout);
      json.object([&] {
        json.field("directory", summary->directory).field("files", summary->files).field("steps", plan->steps);
      });
    } else {
      fmt::print("{} of {} in {}\n", counted(summary->files, "file"), counted(plan->steps, "step"),
                 printable(summary->directory));
    }
    return kExitFine;
  }

 private:
  std::string plan_;
  std::string output_;
  std::string plugin_;  // empty for the one that came with this program
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace datadump::cli
