#include "tools/cli/msaccucmp.hpp"

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <map>
#include <span>

#include <fmt/chrono.h>

#include "runtime/support/text.hpp"

namespace datadump::cli {
namespace {

using Arguments = std::vector<std::string>;

struct Spelling {
  std::string_view brief;
  std::string_view full;
  std::string_view ours = {};  // if the value is simply handed on
  bool has_value = true;
};

// -v gives the file version, which we tell by ourselves. The two switches ask for what we always do.
constexpr Spelling kConvertSpellings[] = {
    {"-d", "--dump_file"},
    {"-out", "--output"},
    {"-f", "--format", "--format"},
    {"-s", "--shape", "--shape"},
    {"-i", "--input_tensor"},
    {"-o", "--output_tensor"},
    {"-t", "--type"},
    {"-v", "--version"},
};
constexpr Spelling kCompareSpellings[] = {
    {"-m", "--my_dump_path"},
    {"-g", "--golden_dump_path"},
    {"-f", "--fusion_rule_file", "--graph"},
    {"-out", "--output"},
    {"-alg", "--algorithm", "--metrics"},
    {"-s", "--select", "--graph-id"},
    {"-op", "--op_name", "--op"},
    {"-i", "--input_tensor"},
    {"-o", "--output_tensor"},
    {"-v", "--version"},
    {"-advisor", "-advisor", {}, false},
    {"-overflow_detection", "-overflow_detection", {}, false},
};

struct ForeignCall {
  std::map<std::string_view, std::string> values;  // by the brief spelling
  Arguments ours;                                  // the command, and the options that are already in our spelling

  [[nodiscard]] std::string value_or(std::string_view flag, const char* absent) const {
    return values.contains(flag) ? values.at(flag) : absent;
  }
  void add(std::string_view option, std::string_view value) { ours.push_back(fmt::format("{}={}", option, value)); }
};

const Spelling* spelling_of(std::string_view argument, std::span<const Spelling> spellings) {
  const std::string_view flag = argument.substr(0, argument.find('='));
  const auto found =
      std::ranges::find_if(spellings, [&](const Spelling& each) { return each.brief == flag || each.full == flag; });
  return found != spellings.end() ? &*found : nullptr;
}

Result<ForeignCall> read_call(const Arguments& arguments, std::span<const Spelling> spellings) {
  ForeignCall call{{}, {arguments[0]}};
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const Spelling* spelling = spelling_of(argument, spellings);
    if (spelling == nullptr) {
      if (argument.starts_with('-') && !argument.starts_with("--") && argument != "-h") {
        return failure(Status::invalid_param, "msaccucmp's {} has no counterpart; see datadump {} --help", argument,
                       arguments[0]);
      }
      call.ours.push_back(argument);
    } else if (const std::size_t equals = argument.find('='); equals != std::string::npos) {
      call.values[spelling->brief] = argument.substr(equals + 1);
    } else if (spelling->has_value) {
      if (++i == arguments.size()) return failure(Status::invalid_param, "{} needs a value", argument);
      call.values[spelling->brief] = arguments[i];
    }
  }
  for (const Spelling& spelling : spellings) {
    if (!spelling.ours.empty() && call.values.contains(spelling.brief))
      call.add(spelling.ours, call.values[spelling.brief]);
  }
  if (call.values.contains("-i") && call.values.contains("-o")) return Outcome(Status::invalid_param, "-i excludes -o");
  for (const auto& [flag, side] : {std::pair("-i", "input"), std::pair("-o", "output")}) {
    if (!call.values.contains(flag)) continue;
    call.add("--side", side);
    call.add("--index", call.values[flag]);
  }
  return call;
}

// So that it is not taken for an option.
std::string as_operand(std::string_view path) { return fmt::format("{}{}", path.starts_with('-') ? "./" : "", path); }

Result<Arguments> finish_convert(ForeignCall call) {
  const bool has_format = call.values.contains("-f");
  const std::string type = call.value_or("-t", "npy");
  if (type != "npy" && type != "msnpy" && type != "bin") {
    return failure(Status::invalid_param, "-t {} is not supported; npy, msnpy and bin are", type);
  }
  call.add("--as", type == "bin" ? "bin" : type == "msnpy" ? "npy-format" : has_format ? "npy-shape" : "npy");
  call.add("--output", call.value_or("-out", "."));
  if (!has_format && !call.values.contains("-s")) call.ours.emplace_back("--stored");

  const std::string& paths = call.values["-d"];
  std::error_code ignored;
  for (const std::string_view path : split(paths, std::filesystem::exists(paths, ignored) ? '\0' : ','))
    call.ours.push_back(as_operand(path));
  return call.ours;
}

Result<Arguments> finish_compare(ForeignCall call) {
  if (!call.values.contains("-g")) return Outcome(Status::invalid_param, "-m needs -g, the golden side");
  const auto lacks = [&](std::string_view option) {
    return std::ranges::none_of(call.ours, [&](const std::string& argument) { return argument.starts_with(option); });
  };
  if (lacks("--metrics")) call.add("--metrics", "all");
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  const std::string result = fmt::format("result_{:%Y%m%d%H%M%S}.csv", local);
  if (lacks("--csv")) call.add("--csv", (std::filesystem::path(call.value_or("-out", ".")) / result).native());
  call.ours.push_back(as_operand(call.values["-m"]));
  call.ours.push_back(as_operand(call.values["-g"]));
  return call.ours;
}

}  // namespace

Result<Arguments> translate_msaccucmp(Arguments arguments) {
  if (arguments.empty() || (arguments[0] != "convert" && arguments[0] != "compare")) return arguments;
  const bool converts = arguments[0] == "convert";
  const auto spellings =
      converts ? std::span<const Spelling>(kConvertSpellings) : std::span<const Spelling>(kCompareSpellings);
  const auto is_marker = [&](const std::string& argument) {
    return spelling_of(argument, spellings) == spellings.data();
  };
  if (std::none_of(arguments.begin(), std::ranges::find(arguments, "--"), is_marker)) return arguments;

  auto call = read_call(arguments, spellings);
  if (!call) return call.error();
  return converts ? finish_convert(std::move(*call)) : finish_compare(std::move(*call));
}

}  // namespace datadump::cli
