#include "runtime/analysis/report/terminal.hpp"
#include "runtime/commands/packing.hpp"
#include "runtime/support/json_writer.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/commands.hpp"

namespace datadump::cli {
namespace {

struct Direction {
  decltype(&packing::pack_files) convert;
  const char* past_tense;
  const char* source_help;
  const char* footer;
};

constexpr Direction kPack{packing::pack_files, "Packed", "A dump file, or a directory with dumps at any depth",
                          R"(Every command reads the result as it would the files. What is no dump is copied as it is.

Example:
  datadump pack dumps -o packed && datadump scan packed)"};

constexpr Direction kUnpack{packing::unpack_files, "Unpacked", "A pack, or a directory with packs at any depth",
                            R"(The files are byte for byte those that were packed, or that would have been dumped.

Example:
  datadump pack dumps -o small
  datadump unpack small -o files)"};

class PackCommand final : public Command {
 public:
  explicit PackCommand(const Direction& direction) : direction_(direction) {}

  void declare(Flags& flags) override {
    flags.argument("PATH", path_, direction_.source_help);
    flags.option("-o,--output", "DIR", output_, "A new or empty directory").required();
    flags.json(json_).footer(direction_.footer);
  }

  int run() override {
    if (output_.empty()) return fail("--output needs the name of a directory");
    const auto summary = direction_.convert(path_, output_, terminal_progress());
    if (!summary) return fail(summary.error());
    print_notes(summary->notes);
    if (json_) {
      JsonWriter json(stdout);
      json.object([&] {
        json.field("directory", output_).field("dumps", summary->dumps).field("copied_files", summary->copied_files);
        json.field("bytes_read", summary->bytes_read).field("bytes_written", summary->bytes_written);
        json.field("notes", summary->notes).field("errors", summary->errors);
      });
    } else {
      print_line("{} {}{} into {}: {} became {}", direction_.past_tense, counted(summary->dumps, "dump"),
                 summary->copied_files == 0 ? "" : " and copied " + counted(summary->copied_files, "other file"),
                 output_, counted(summary->bytes_read, "byte"), summary->bytes_written);
    }
    return print_errors(summary->errors, kExitFine);
  }

 private:
  const Direction& direction_;
  std::string path_;
  std::string output_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_pack_command() { return std::make_unique<PackCommand>(kPack); }
std::unique_ptr<Command> make_unpack_command() { return std::make_unique<PackCommand>(kUnpack); }

}  // namespace datadump::cli
