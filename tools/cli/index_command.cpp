#include "runtime/analysis/report/terminal.hpp"
#include "runtime/store/index.hpp"
#include "runtime/support/json_writer.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/commands.hpp"

namespace datadump::cli {
namespace {

class IndexCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.argument("PATH", path_, "A directory with dumps at any depth").json(json_);
    flags.footer(R"(ls, show, stats and scan use the index when they are given the same PATH.

Example:
  datadump index dumps && datadump scan dumps)");
  }

  int run() override {
    const auto index = store::write_index(path_, terminal_progress());
    if (!index) return fail(index.error());
    if (json_) {
      JsonWriter json(stdout);
      json.object([&] {
        json.field("index", index->path.native()).field("files", index->files).field("tensors", index->tensors);
        json.field("reused_files", index->reused_files).field("errors", index->errors);
      });
    } else {
      print_line("Indexed {} of {} in {}", counted(index->tensors, "tensor"), counted(index->files, "file"),
                 index->path.native());
    }
    return print_errors(index->errors, kExitFine);
  }

 private:
  std::string path_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_index_command() { return std::make_unique<IndexCommand>(); }

}  // namespace datadump::cli
