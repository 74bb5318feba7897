#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <tuple>

#include <fmt/format.h>

#include "tools/cli/commands.hpp"
#include "tools/cli/msaccucmp.hpp"
#include "tools/cli/onnx_command.hpp"

namespace datadump::cli {
namespace {

struct Entry {
  const char* job;  // its heading in the help
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();  // null for a group, such as "trace" before "trace races", and for Python's
};

constexpr const char* kFind = "Find the operator at fault";
constexpr const char* kLook = "Look at dumps";
constexpr const char* kStore = "Keep large runs";
constexpr const char* kMake = "Make dumps";
constexpr const char* kKernels = "Debug a kernel";
constexpr const char* kWithin = "Commands";  // of trace and kernel

constexpr std::string_view kWhereToStart = R"(
To find the operator that went wrong, start with one of these:
  datadump scan DUMPS               where did the first NaN or Inf appear?
  datadump compare DUMPS GOLDEN     where does this run leave one that you trust?
  datadump check DUMPS MODEL.onnx   which kernel is wrong, without such a run?

No dumps yet? For PyTorch, see datadump capture --help. For ONNX, see datadump onnx --help.
)";

// In the order of the help.
constexpr Entry kCommands[] = {
    {kFind, "scan", "Name the first operator with NaN or Inf", make_scan_command},
    {kFind, "compare", "Name the operator where a run leaves the golden one", make_compare_command},
    {kFind, "check", "Name the operator that computes wrongly, from one run and its ONNX model", nullptr},
    {kFind, "rules", "List the rules by which those three decide", make_rules_command},
    {kLook, "ls", "List operators and their tensors", make_ls_command},
    {kLook, "stats", "Print each tensor's extremes, mean, and counts of NaN and Inf", make_stats_command},
    {kLook, "show", "Decode a file, with the values of its tensors", make_show_command},
    {kLook, "requests", "List the requests that a captured language model has served", make_requests_command},
    {kLook, "convert", "Write tensors as .npy files", make_convert_command},
    {kStore, "index", "Cache a run's statistics, to make ls, stats and scan faster", make_index_command},
    {kStore, "pack", "Put a run's files into a few packs, with each distinct tensor once", make_pack_command},
    {kStore, "unpack", "Write the files that packs stand for, as CANN's tools need them", make_unpack_command},
    {kMake, "capture", "Run a PyTorch program as it is, and dump each operator of its model", make_capture_command},
    {kMake, "onnx", "Run an ONNX model on the CPU, and dump every node as a golden run", nullptr},
    {kMake, "run", "Run your own tasks on a simulated device, and dump them", make_run_command},
    {kMake, "config", "Check an acl.json, and say what it will capture", make_config_command},
    {kKernels, "trace", "Check the operation trace of a PyPTO run", nullptr},
    {kWithin, "trace races", "Name tasks that touch the same memory without an order", make_trace_races_command},
    {kWithin, "trace hung", "Name tasks that started and never finished", make_trace_hung_command},
    {kWithin, "trace timeline", "Write a timeline for Perfetto", make_trace_timeline_command},
    {kKernels, "kernel", "Read the debug records that kernels wrote", nullptr},
    {kWithin, "kernel print", "Print them as the host did", make_kernel_print_command},
    {kWithin, "kernel export", "Write their tensors as .npy and their timestamps as CSV", make_kernel_export_command},
    {kKernels, "replay", "Run one recorded task again, and compare its outputs", make_replay_command},
};

// Some files are mapped, and touching what has been cut off one raises this signal.
void report_shrunken_file(int /*signal*/) {
  constexpr std::string_view kMessage =
      "datadump: error: a file has shrunk, or its disk has failed, while it was read\n";
  std::ignore = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  ::_exit(kExitNotDone);
}

int dispatch(std::vector<std::string> arguments) {
  if (arguments.empty()) {
    const int status = fail("A command is required; datadump --help lists them all");
    std::fwrite(kWhereToStart.data(), 1, kWhereToStart.size(), stderr);
    return status;
  }
  if (arguments[0] == "onnx" || arguments[0] == "check") return run_onnx_command(std::move(arguments));
  auto translated = translate_msaccucmp(std::move(arguments));
  if (!translated) return fail(translated.error());

  std::vector<std::unique_ptr<Command>> commands;
  std::vector<Subcommand> subcommands;
  for (const Entry& entry : kCommands) {
    Command* command = commands.emplace_back(entry.make != nullptr ? entry.make() : nullptr).get();
    subcommands.push_back({entry.name, entry.summary, nullptr, entry.job});
    if (command != nullptr) subcommands.back().declare = [command](Flags& flags) { command->declare(flags); };
  }
  const Parsed parsed = parse_command_line(std::move(*translated), subcommands);
  return parsed.command ? commands[*parsed.command]->run() : parsed.exit_status;
}

}  // namespace
}  // namespace datadump::cli

int main(int argc, char** argv) {
  using datadump::fail;
  std::signal(SIGBUS, datadump::cli::report_shrunken_file);
  try {
    const int status = datadump::cli::dispatch({argv + 1, argv + argc});
    return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? status : fail("cannot write to standard output");
  } catch (const std::bad_alloc&) {
    return fail(fmt::format("out of memory in: datadump {}", fmt::join(argv + 1, argv + argc, " ")));
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}
