#include <filesystem>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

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

int fail(const Outcome& outcome) {
  log_to_stderr(Severity::error, outcome.reason());
  return kExitNotDone;
}

}  // namespace

int run(const RunOptions& options) {
  if (options.output.empty()) return fail({Status::invalid_param, "the output directory has no name"});
  auto plan = plan::read_plan(options.plan);
  if (!plan) return fail(plan.error());

  softdev::Runtime runtime(
      {.plugin = {.library = options.plugin.empty() ? own_plugin() : std::filesystem::absolute(options.plugin)}});
  const auto summary = plan::run_plan(*plan, options.output, runtime);
  if (!summary) return fail(summary.error());

  if (options.json) {
    const nlohmann::json result{{"directory", summary->directory}, {"files", summary->files}, {"steps", plan->steps}};
    fmt::print("{}\n", result.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace));
  } else {
    const auto counted = [](std::uint64_t count, const char* noun) {
      return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
    };
    fmt::print("{} of {} in {}\n", counted(summary->files, "file"), counted(plan->steps, "step"),
               printable(summary->directory));
  }
  return kExitFine;
}

}  // namespace datadump::cli
