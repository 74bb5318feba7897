// acl.json, the file with which users of CANN switch dumping on. docs/acl-json.md describes it.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/executor/config.hpp"
#include "runtime/support/log.hpp"

namespace datadump::executor {

// `item` is such as "dump_list[0].layer", or empty for the whole file.
struct Remark {
  std::string item;
  std::string text;

  [[nodiscard]] std::string message() const { return item.empty() ? text : item + ": " + text; }
};

struct Refusal : Remark {
  ConfigError error = ConfigError::not_json;

  [[nodiscard]] std::string_view code() const { return describe(error)->label; }
};

struct Verdict {
  std::optional<Refusal> refusal;  // the first check that fails, in CANN's order
  Config config;                   // of no kind, if refused
  std::vector<Remark> warnings;    // where the file does not do what it seems to say

  // The warnings, then the refusal, each with the name of `file` in front.
  void log(std::string_view file, const Log& to) const;
};

// Looks up an environment variable. Empty if it is not set.
using Variables = std::function<std::string(const char* name)>;
std::string process_variable(const char* name);

struct Circumstances {
  Variables variables = process_variable;
  std::string path{};  // stands in for the file's dump_path, and need not exist yet
};

// Creates nothing, and connects to nothing.
Verdict check_acl_json(const std::string& text, const Circumstances& circumstances = {});
Verdict read_acl_json(const std::filesystem::path& file, const Circumstances& circumstances = {});

}  // namespace datadump::executor
