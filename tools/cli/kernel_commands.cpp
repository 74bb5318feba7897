#include "runtime/kernel/ring/export.hpp"
#include "runtime/kernel/ring/print.hpp"
#include "runtime/support/json_writer.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/commands.hpp"

namespace datadump::cli {
namespace {

constexpr const char* kKernelPathHelp = "A kernel's .bin file, or a directory that holds some";

int status_of(const Result<ring::Tally>& tally) {
  if (!tally) return fail(tally.error());
  return tally->errors == 0 ? kExitFine : kExitNotDone;
}

class KernelPrintCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.argument("PATH", path_, kKernelPathHelp);
    flags.flag("--all-types", all_types_, "Also print tensors of doubles and 4-bit types, which CANN leaves out");
    flags.json(json_).footer("Example:\n  datadump kernel print dumps/20260101120000/asc_kernel_data_aiv_0.bin");
  }

  int run() override {
    if (json_) return status_of(ring::list_records_as_json(path_, stdout, log_to_stderr));
    const auto types = all_types_ ? ring::Types::all : ring::Types::as_cann;
    return status_of(ring::print_kernel_files(path_, types, stdout, log_to_stderr));
  }

 private:
  std::string path_;
  bool all_types_ = false;
  bool json_ = false;
};

class KernelExportCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.argument("PATH", path_, kKernelPathHelp);
    flags.option("-o,--output", "DIR", output_, "The directory to write into").required();
    flags.json(json_).footer("Example:\n  datadump kernel export dumps -o arrays");
  }

  int run() override {
    const auto exported = ring::export_kernel_files(path_, output_, log_to_stderr);
    if (!exported) return fail(exported.error());
    if (json_) {
      JsonWriter json(stdout);
      json.object([&] {
        json.field("tensors", exported->tensors).field("timestamps", exported->tables);
        json.field("errors", exported->tally.errors);
      });
    } else {
      fmt::print("{} and {} in {}\n", counted(exported->tensors.size(), "tensor"),
                 counted(exported->tables.size(), "timestamp table"), printable(output_));
    }
    return status_of(exported->tally);
  }

 private:
  std::string path_;
  std::string output_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_kernel_print_command() { return std::make_unique<KernelPrintCommand>(); }
std::unique_ptr<Command> make_kernel_export_command() { return std::make_unique<KernelExportCommand>(); }

}  // namespace datadump::cli
