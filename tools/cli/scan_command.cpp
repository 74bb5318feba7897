#include <algorithm>

#include "runtime/analysis/report/print.hpp"
#include "runtime/commands/scan_job.hpp"
#include "tools/cli/run_source.hpp"

namespace datadump::cli {
namespace {

class ScanCommand final : public PathCommand {
 public:
  void declare(Flags& flags) override {
    declare_source(flags);
    flags.flag("--strict", strict_, "Count every NaN and Inf, also a mask and others that hurt nothing");
    flags.option("--html", "FILE", html_, "Write a report with a plot of magnitudes");
    flags.explain(explain_);
    flags.flag("--all", all_, "List every finding, also harmless ones and those after the first ten");
    flags.footer(R"(Exit status 1 for NaN, Inf or float16 at its limit unless they are harmless, for overwritten
memory, and for an overflow record.

Examples:
  datadump scan dumps
  datadump scan dumps --step 100-200 --json)");
  }

 private:
  int run_on(const store::OpenOptions& options, const store::Filter& filter) override {
    const auto result = analysis::run_job(analysis::ScanJob{path(), options, filter, strict_, all_, html_});
    return result ? analysis::print(*result, {path(), as_json(), all_, explain_}) : fail(result.error());
  }

  std::string html_;
  bool strict_ = false;
  bool all_ = false;
  std::optional<std::string> explain_;
};

}  // namespace

std::unique_ptr<Command> make_scan_command() { return std::make_unique<ScanCommand>(); }

}  // namespace datadump::cli
