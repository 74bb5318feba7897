// The commands of `datadump`. Each has a file of its own, and a line in the table in main.cpp.
#pragma once

#include <memory>

#include "runtime/analysis/report/terminal.hpp"
#include "tools/cli/flags.hpp"

namespace datadump::cli {

class Command {
 public:
  virtual ~Command() = default;

  // Binds the command's flags to its members.
  virtual void declare(Flags& flags) = 0;
  // Prints the result, and returns the exit status.
  virtual int run() = 0;
};

std::unique_ptr<Command> make_ls_command();
std::unique_ptr<Command> make_show_command();
std::unique_ptr<Command> make_stats_command();
std::unique_ptr<Command> make_scan_command();
std::unique_ptr<Command> make_convert_command();
std::unique_ptr<Command> make_compare_command();
std::unique_ptr<Command> make_rules_command();
std::unique_ptr<Command> make_index_command();
std::unique_ptr<Command> make_pack_command();
std::unique_ptr<Command> make_unpack_command();
std::unique_ptr<Command> make_capture_command();
std::unique_ptr<Command> make_requests_command();
std::unique_ptr<Command> make_config_command();
std::unique_ptr<Command> make_replay_command();
std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_trace_hung_command();
std::unique_ptr<Command> make_trace_races_command();
std::unique_ptr<Command> make_trace_timeline_command();
std::unique_ptr<Command> make_kernel_print_command();
std::unique_ptr<Command> make_kernel_export_command();

}  // namespace datadump::cli
