#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <tuple>

#include "tools/cli/commands.hpp"
#include "tools/cli/msaccucmp.hpp"
#include "tools/cli/onnx_command.hpp"

namespace datadump::cli {
namespace {

struct Entry {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();  // null for a group, such as "trace" before "trace races", and for Python's
};

// In the order of the help.
constexpr Entry kCommands[] = {
    {"scan", "Name the first operator with NaN or Inf", make_scan_command},
    {"compare", "Name the operator where a run leaves the golden one", make_compare_command},
    {"check", "Name the operator that computes wrongly, from one run and its ONNX model", nullptr},
    {"ls", "List operators and their tensors", make_ls_command},
    {"stats", "Print each tensor's extremes, mean, and counts of NaN and Inf", make_stats_command},
    {"show", "Decode a file, with the values of its tensors", make_show_command},
    {"convert", "Write tensors as .npy files", make_convert_command},
    {"index", "Store a run's heads and statistics, for ls, stats and scan", make_index_command},
    {"pack", "Put a run's files into a few packs, with each distinct tensor once", make_pack_command},
    {"unpack", "Write the files that packs stand for, as CANN's tools need them", make_unpack_command},
    {"onnx", "Run an ONNX model on the CPU, and dump every node as a golden run", nullptr},
    {"run", "Run a plan's tasks on the software device, and dump them", make_run_command},
    {"config", "Check an acl.json, and say what it will capture", make_config_command},
    {"trace", "Check the operation trace of a PyPTO run", nullptr},
    {"trace races", "Name tasks that touch the same memory without an order", make_trace_races_command},
    {"trace hung", "Name tasks that started and never finished", make_trace_hung_command},
    {"trace timeline", "Write a timeline for Perfetto", make_trace_timeline_command},
    {"kernel", "Read the debug records that kernels wrote", nullptr},
    {"kernel print", "Print them as the host did", make_kernel_print_command},
    {"kernel export", "Write their tensors as .npy and their timestamps as CSV", make_kernel_export_command},
    {"replay", "Run one recorded task again, and compare its outputs", make_replay_command},
};

// Some files are mapped, and touching what has been cut off one raises this signal.
void report_shrunken_file(int /*signal*/) {
  constexpr std::string_view kMessage =
      "datadump: error: a file has shrunk, or its disk has failed, while it was read\n";
  std::ignore = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  ::_exit(kExitNotDone);
}

int dispatch(std::vector<std::string> arguments) {
  if (!arguments.empty() && (arguments[0] == "onnx" || arguments[0] == "check"))
    return run_onnx_command(std::move(arguments));
  auto translated = translate_msaccucmp(std::move(arguments));
  if (!translated) return fail(translated.error());

  std::vector<std::unique_ptr<Command>> commands;
  std::vector<Subcommand> subcommands;
  for (const Entry& entry : kCommands) {
    Command* command = commands.emplace_back(entry.make != nullptr ? entry.make() : nullptr).get();
    subcommands.push_back({entry.name, entry.summary, nullptr});
    if (command != nullptr) subcommands.back().declare = [command](Flags& flags) { command->declare(flags); };
  }
  const Parsed parsed = parse_command_line(std::move(*translated), subcommands);
  return parsed.command ? commands[*parsed.command]->run() : parsed.exit_status;
}

}  // namespace
}  // namespace datadump::cli

int main(int argc, char** argv) {
  using datadump::cli::fail;
  std::signal(SIGBUS, datadump::cli::report_shrunken_file);
  try {
    const int status = datadump::cli::dispatch({argv + 1, argv + argc});
    return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? status : fail("cannot write to standard output");
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}
