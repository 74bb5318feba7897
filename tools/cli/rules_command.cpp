#include "runtime/analysis/report/explain.hpp"
#include "tools/cli/commands.hpp"

namespace datadump::cli {
namespace {

class RulesCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.json(json_).footer(R"(Examples:
  datadump rules
  datadump rules --json
  datadump compare dumps golden --explain     shows those that applied)");
  }

  int run() override {
    if (json_) {
      JsonWriter json(stdout);
      analysis::write_rules(json);
    } else {
      fmt::print("{}", analysis::rules_page());
    }
    return kExitFine;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_rules_command() { return std::make_unique<RulesCommand>(); }

}  // namespace datadump::cli
