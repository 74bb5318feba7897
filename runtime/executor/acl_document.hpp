// The `dump` object of an acl.json as it was written. Only this folder uses it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/executor/acl_json.hpp"

namespace datadump::executor {

struct AclDocument {
  using Text = std::optional<std::string>;
  using Texts = std::optional<std::vector<std::string>>;

  // `config` has it all, but for positions that are malformed.
  struct ListEntry {
    std::string item;
    Entry config;
  };

  Text path, mode, op_switch, level, scene, data, debug, kernel_data, step;
  Texts stats;
  std::optional<std::vector<ListEntry>> list;
  std::vector<std::string> keys;  // the known ones among those present

  [[nodiscard]] bool has_entries() const { return list && !list->empty(); }
};

// The checks throw it, and check_acl_json() catches it.
struct Refused : std::exception {
  Refused(ConfigError error, std::string item, std::string text) : refusal{{std::move(item), std::move(text)}, error} {}
  Refusal refusal;
};

// Checks syntax and types. Nothing if the file has no `dump`, or an empty one. Warns of keys that are unknown or
// repeated, and of blacklist elements that remove nothing.
std::optional<AclDocument> parse_acl_document(const std::string& text, std::vector<Remark>& warnings);

// What follows the address in "<IPv4>:<path>". Nothing for a local path.
std::optional<std::string_view> remote_part(std::string_view path);
// Whether CANN takes each of them in a path.
bool has_plain_characters(std::string_view path);
// "N" or "A-B", in digits alone. A number that is too large counts as the largest.
std::optional<capture::StepFilter::Span> strict_step_span(std::string_view piece);

// Checks the values, alone and together, and returns the kind.
Kind check_acl_document(const AclDocument& document, bool check_path);

}  // namespace datadump::executor
