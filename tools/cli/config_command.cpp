#include <fmt/format.h>

#include "runtime/executor/acl_json.hpp"
#include "runtime/support/json_writer.hpp"
#include "tools/cli/commands.hpp"

namespace datadump::cli {
namespace {

void print_verdict_as_json(const executor::Verdict& verdict) {
  JsonWriter json(stdout);
  const auto remark = [&](const executor::Remark& each) {
    json.field("item", each.item.empty() ? std::nullopt : std::optional(each.item)).field("message", each.text);
  };
  json.object([&] {
    json.field("verdict", verdict.refusal ? "reject" : "accept");
    if (verdict.refusal) {
      json.field("error", verdict.refusal->code());
      remark(*verdict.refusal);
    } else {
      json.field("kind", name(verdict.config.kind)).field("explanation", explain(verdict.config));
    }
    json.key("warnings").array([&] {
      for (const executor::Remark& warning : verdict.warnings) json.object([&] { remark(warning); });
    });
  });
}

class ConfigCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.argument("FILE", file_, "The acl.json");
    flags.json(json_).footer(R"(Example:
  echo '{"dump": {"dump_path": ".", "dump_list": [{"layer": ["conv1"]}], "dump_step": "0|5-10"}}' > acl.json
  datadump config acl.json

The status is 2 if the file is refused. Run it in the directory and with the environment of the program that is to
be dumped: a relative dump_path starts there.)");
  }

  int run() override {
    const executor::Verdict verdict = executor::read_acl_json(file_);
    verdict.log(file_, log_to_stderr);
    if (json_) {
      print_verdict_as_json(verdict);
    } else if (!verdict.refusal) {
      for (const std::string& line : explain(verdict.config)) fmt::print("{}\n", printable(line));
    }
    return verdict.refusal ? kExitNotDone : kExitFine;
  }

 private:
  std::string file_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_config_command() { return std::make_unique<ConfigCommand>(); }

}  // namespace datadump::cli
