// Starts a program with our sitecustomize.py on its path. That does the rest, in each of its Python processes.
#include <cstdlib>
#include <fstream>
#include <set>

#include "runtime/capture/settings.hpp"
#include "runtime/support/json_writer.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/child.hpp"
#include "tools/cli/own_files.hpp"
#include "tools/cli/run_source.hpp"

namespace datadump::cli {
namespace {

namespace fs = std::filesystem;

struct Setting {
  const char *flag, *kind, *variable, *help;
};

constexpr std::array kSettings{
    Setting{"--store", "KIND", "DATADUMP_STORE", "pack, the default, or files"},
    Setting{"--buffer", "SIZE", "DATADUMP_BUFFER", "Memory for dumps that wait to be written, such as 256M"},
    Setting{"--max-size", "SIZE", "DATADUMP_MAX_SIZE", "Stop dumping when a process has written so much"},
    Setting{"--min-free", "SIZE", "DATADUMP_MIN_FREE", "Stop dumping when so little of the disk is free"},
    Setting{"--on-nonfinite", "WHAT", "DATADUMP_ON_NONFINITE",
            "dump: with statistics, also the tensors of the first NaN or Inf"},
};

void say(std::string_view text) { fmt::print(stderr, "datadump: {}\n", printable(text)); }

// Where each process leaves a sentence in a file: captured-*, tokens-* or note-*.
class Notes {
 public:
  Notes() {
    std::string name = fs::absolute(fs::temp_directory_path() / "datadump-capture-XXXXXX");
    if (::mkdtemp(name.data()) == nullptr)
      throw fs::filesystem_error("cannot create", name, {errno, std::system_category()});
    path_ = name;
  }
  Notes(const Notes&) = delete;
  Notes& operator=(const Notes&) = delete;
  ~Notes() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] std::set<std::string> sentences(std::string_view kind) const {
    std::set<std::string> all;
    std::error_code gone;
    for (const fs::directory_entry& file : fs::directory_iterator(path_, gone)) {
      std::ifstream text(file.path());
      if (std::string line; file.path().filename().native().starts_with(kind) && std::getline(text, line))
        all.insert(line);
    }
    return all;
  }

 private:
  fs::path path_;
};

class CaptureCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.after_dashes(command_);
    flags.option("-o,--output", "DIR", output_, "A new or empty directory").required();
    flags.option("--data", "KIND", data_, "stats, the default, or tensor").one_of({"stats", "tensor"});
    flags.option("--steps", "LIST", steps_, "Only these calls of the model, such as 1,3 or 10-20; the first is 0");
    flags.option("--layers", "GLOB", layers_, "Only these modules or operators, such as '*.mlp'; may be repeated");
    flags.option("--model", "CLASS", model_, "The model's class; by default the largest module that is called");
    flags.option("--while", "FILE", switch_, "Capture, and count steps, only while this file exists");
    flags.flag("--no-weights", is_without_weights_, "Store only the statistics and the hash of each weight");
    for (std::size_t i = 0; const Setting& each : kSettings)
      flags.option(each.flag, each.kind, settings_[i++], each.help);
    flags.footer(R"(The program follows after --. Its output, signals and exit status stay its own.

Examples:
  datadump capture -o run -- python train.py
  datadump capture -o run --data tensor --while on -- vllm serve MODEL --enforce-eager)");
  }

  int run() override {
    const auto status = run_program();
    return status ? end_as(*status) : fail(status.error());
  }

 private:
  Result<int> run_program() const {
    if (command_.empty()) return refuse("the program is missing, as in: datadump capture -o run -- python train.py");
    const fs::path start = own_file("datadump/start", "tools/python/start");
    if (!exists(start / "sitecustomize.py"))
      return refuse("this datadump was built without its Python package, which `capture` needs");
    const auto steps = ranges_of("--steps", steps_);
    if (!steps) return steps.error();
    if (Outcome set = set_settings(); !set) return set;
    if (output_.empty() || (fs::exists(output_) && !(fs::is_directory(output_) && fs::is_empty(output_))))
      return refuse("--output needs a new or empty directory, and '{}' is not one", output_);
    if (std::error_code error; !fs::create_directories(output_, error) && error)
      return refuse("cannot create {}: {}", output_, error.message());

    const Notes notes;
    const char* path = std::getenv("PYTHONPATH");
    ::setenv("PYTHONPATH", (start.native() + (path != nullptr && *path != '\0' ? ":" + std::string(path) : "")).c_str(),
             1);
    ::setenv("DATADUMP_CAPTURE", notes.path().c_str(), 1);
    write_request(notes.path() / "request", *steps);
    auto status = run_child(command_);
    if (status) report(notes);
    return status;
  }

  [[nodiscard]] Outcome set_settings() const {
    for (std::size_t i = 0; i < kSettings.size(); ++i) {
      if (!settings_[i].empty()) ::setenv(kSettings[i].variable, settings_[i].c_str(), 1);
    }
    const auto settings = capture::Settings::from_environment();
    if (!settings) return settings.error();
    const char* store = std::getenv("DATADUMP_STORE");
    if (is_without_weights_ && store != nullptr && !trimmed(store).empty() && settings->store != capture::Store::pack)
      return refuse("a dump file holds all of its tensors, so --no-weights needs --store pack");
    return {};
  }

  // For Request.read() in _attach.py. Each entry ends in a NUL, since a path may have any other byte.
  void write_request(const fs::path& path, const std::vector<store::NumberRange>& steps) const {
    std::ofstream file(path);
    const auto add = [&](std::string_view name, std::string_view value) {
      if (!value.empty()) file << name << '=' << value << '\0';
    };
    add("directory", fs::absolute(output_).native());
    add("switch", switch_.empty() ? "" : fs::absolute(switch_).native());
    add("data", data_), add("model", model_), add("no_weights", is_without_weights_ ? "1" : "");
    for (const auto& [first, last] : steps) add("steps", fmt::format("{}-{}", first, last));
    for (const std::string& layer : layers_) add("layers", layer);
  }

  void report(const Notes& notes) const {
    const auto captured = notes.sentences("captured"), others = notes.sentences("note");
    for (const std::string& each : captured) say(each);
    for (const std::string& each : others) say(each);
    if (captured.empty()) {
      if (!others.empty()) return say("nothing was captured");
      return say(fmt::format("nothing was captured: no model{} was called in a Python that reads PYTHONPATH",
                             model_.empty() ? " of PyTorch" : " of the class " + model_));
    }
    say(fmt::format("to find a NaN: datadump scan {}", shell_word(output_)));
    if (data_ != "tensor") return say("to hold it against a reference, capture again with --data tensor");
    say(notes.sentences("tokens").empty()
            ? fmt::format("to hold it against a good run: datadump compare {} GOLDEN", shell_word(output_))
            : fmt::format("to hold a request against a reference: datadump requests {}", shell_word(output_)));
  }

  std::vector<std::string> command_, steps_, layers_;
  std::string output_, data_, model_, switch_;
  std::array<std::string, kSettings.size()> settings_;
  bool is_without_weights_ = false;
};

}  // namespace

std::unique_ptr<Command> make_capture_command() { return std::make_unique<CaptureCommand>(); }

}  // namespace datadump::cli
