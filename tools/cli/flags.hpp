// The command line. CLI11 does the work, behind this face: it takes ten seconds to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace datadump::cli {

// What one command takes. `names` are such as "-o,--output"; `kind` names the value in the help, such as "DIR".
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  // These are required.
  Flags& argument(const char* name, std::string& value, const char* help);
  Flags& argument(const char* name, std::vector<std::string>& values, const char* help);

  // All that follows `--`, as it is. It may be nothing.
  Flags& after_dashes(std::vector<std::string>& words) {
    after_dashes_ = &words;
    return *this;
  }
  [[nodiscard]] std::vector<std::string>* after_dashes() const { return after_dashes_; }

  Flags& flag(const char* names, bool& value, const char* help);
  Flags& option(const char* names, const char* kind, std::string& value, const char* help);
  Flags& option(const char* names, const char* kind, std::optional<std::uint64_t>& value, const char* help);
  Flags& option(const char* names, const char* kind, std::optional<double>& value, const char* help);
  // Its value may be left out, and is then empty.
  Flags& option(const char* names, const char* kind, std::optional<std::string>& value, const char* help);
  // May be given several times.
  Flags& option(const char* names, const char* kind, std::vector<std::string>& values, const char* help);

  // These qualify the option before them.
  Flags& required();
  Flags& one_of(const std::vector<std::string>& choices);
  Flags& excludes(const char* earlier_option);

  Flags& json(bool& value) { return flag("--json", value, "Print the result as JSON"); }
  Flags& explain(std::optional<std::string>& value) {
    return option("--explain", "[OP]", value, "Show the rules that applied to the operator that is named, or to these");
  }
  // Ends the help, with examples.
  void footer(const char* text);

 private:
  template <class Number>
  Flags& number(const char* names, const char* kind, std::optional<Number>& value, const char* help);

  CLI::App& app_;
  CLI::Option* last_ = nullptr;
  std::vector<std::string>* after_dashes_ = nullptr;
};

struct Subcommand {
  std::string name;  // one word, or a group's name and one word
  std::string summary;
  std::function<void(Flags&)> declare;  // empty for a group, which comes before its members
  std::string job;                      // the heading under which the help lists it
};

// Either the command to run, or the status to exit with after help or an error has been printed.
struct Parsed {
  std::optional<std::size_t> command;
  int exit_status = 0;
};

Parsed parse_command_line(std::vector<std::string> arguments, std::span<const Subcommand> commands);

}  // namespace datadump::cli
