#include "tools/cli/flags.hpp"

#include <algorithm>

#include <CLI/CLI.hpp>

#include "runtime/support/text.hpp"
#include "tools/cli/commands.hpp"

namespace datadump::cli {
namespace {

constexpr const char* kProgramFooter = R"(Examples:
  datadump scan dumps                  where did the first NaN appear?
  datadump compare dumps golden        where does this run leave the golden one?
  datadump COMMAND --help

Exit status: 0 fine, 1 a finding, 2 the job could not be done.)";

// The innermost command that the arguments named, and how it is called.
std::pair<CLI::App*, std::string> chosen_command(CLI::App& program) {
  CLI::App* app = &program;
  std::string words = app->get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    words.append(" ").append(app->get_name());
  }
  return {app, words};
}

// The examples of a group are those of its commands.
std::string group_footer(CLI::App& group) {
  std::string text = "Examples:";
  for (const CLI::App* command : group.get_subcommands(nullptr)) {
    const std::string footer = command->get_footer();
    for (const std::string_view line : split(footer, '\n')) {
      if (line.starts_with("  datadump ")) text.append("\n").append(line);
    }
  }
  return text;
}

}  // namespace

Flags& Flags::argument(const char* name, std::string& value, const char* help) {
  return option(name, "", value, help).required();
}

Flags& Flags::argument(const char* name, std::vector<std::string>& values, const char* help) {
  option(name, "", values, help).required();
  last_->expected(1, -1)->allow_extra_args();
  return *this;
}

Flags& Flags::flag(const char* names, bool& value, const char* help) {
  last_ = app_.add_flag(names, value, help);
  return *this;
}

Flags& Flags::option(const char* names, const char* kind, std::string& value, const char* help) {
  last_ = app_.add_option(names, value, help)->type_name(kind);
  return *this;
}

Flags& Flags::option(const char* names, const char* kind, std::vector<std::string>& values, const char* help) {
  // One value each time, and as it is: CLI11's own lists would swallow a following argument, and unwrap "[a,b]".
  const auto keep = [&values](const CLI::results_t& results) {
    values = results;
    return true;
  };
  last_ = app_.add_option(names, CLI::callback_t(keep), help)->type_name(kind)->take_all();
  return *this;
}

Flags& Flags::option(const char* names, const char* kind, std::optional<std::string>& value, const char* help) {
  last_ = app_.add_option_function<std::string>(
      names, [&value](const std::string& text) { value = text; }, help);
  last_->type_name(kind)->expected(0, 1);
  return *this;
}

template <class Number>
Flags& Flags::number(const char* names, const char* kind, std::optional<Number>& value, const char* help) {
  const auto convert = [names, &value](const std::string& text) {
    value = parse_number<Number>(text);
    if (value && (*value > 0 || *value == 0)) return;
    const char* wanted = std::is_integral_v<Number> ? "a whole number" : "a number";
    throw CLI::ValidationError(names, fmt::format("'{}' is not {} of 0 or more", text, wanted));
  };
  last_ = app_.add_option_function<std::string>(names, convert, help)->type_name(kind);
  return *this;
}

Flags& Flags::option(const char* names, const char* kind, std::optional<std::uint64_t>& value, const char* help) {
  return number(names, kind, value, help);
}

Flags& Flags::option(const char* names, const char* kind, std::optional<double>& value, const char* help) {
  return number(names, kind, value, help);
}

Flags& Flags::required() {
  last_->required();
  return *this;
}

Flags& Flags::one_of(const std::vector<std::string>& choices) {
  last_->check(CLI::IsMember(choices));
  return *this;
}

Flags& Flags::excludes(const char* earlier_option) {
  last_->excludes(app_.get_option(earlier_option));
  return *this;
}

void Flags::footer(const char* text) { app_.footer(text); }

Parsed parse_command_line(std::vector<std::string> arguments, std::span<const Subcommand> commands) {
  CLI::App program("Dumps the tensors of a running model, and names the operator that went wrong.", "datadump");
  program.set_version_flag("--version", "datadump " DATADUMP_VERSION);
  program.require_subcommand(0, 1);  // with a minimum of 1, CLI11 would not name a misspelt command

  std::vector<CLI::App*> apps;
  for (const Subcommand& command : commands) {
    const auto words = split(command.name, ' ');
    CLI::App* parent = words.size() == 1 ? &program : program.get_subcommand(std::string(words[0]));
    Flags flags(*apps.emplace_back(parent->add_subcommand(std::string(words.back()), command.summary)));
    if (command.declare) command.declare(flags);
    const auto dashes = std::ranges::find(arguments, "--");
    if (flags.after_dashes() != nullptr && dashes != arguments.end() && arguments[0] == command.name) {
      flags.after_dashes()->assign(dashes + 1, arguments.end());
      arguments.erase(dashes, arguments.end());
    }
  }
  // Last, or the commands would inherit these.
  for (std::size_t i = 0; i < commands.size(); ++i) {
    apps[i]->group(commands[i].job);
    if (!commands[i].declare) apps[i]->footer(group_footer(*apps[i]));
  }
  program.footer(kProgramFooter);

  try {
    std::ranges::reverse(arguments);  // as CLI11 wants them
    program.parse(arguments);
    const auto index = static_cast<std::size_t>(std::ranges::find(apps, chosen_command(program).first) - apps.begin());
    if (index == apps.size() || !commands[index].declare) throw CLI::RequiredError("A command");
    return {.command = index};
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return {std::nullopt, program.exit(error)};  // --help or --version
    return {std::nullopt, fail(fmt::format("{}; see {} --help", error.what(), chosen_command(program).second))};
  }
}

}  // namespace datadump::cli
