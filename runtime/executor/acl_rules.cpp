// The checks of an acl.json's values, in the order in which CANN makes them.
#include <unistd.h>

#include <algorithm>

#include "runtime/executor/acl_document.hpp"
#include "runtime/support/text.hpp"

namespace datadump::executor {
namespace {

using enum ConfigError;
using Words = std::vector<std::string_view>;

constexpr std::size_t kMaxPathSize = 512;
constexpr std::size_t kMaxStepPieces = 100;
constexpr std::size_t kMaxBlacklistSize = 100;
constexpr std::string_view kBriefAlias = "lite_exception";
constexpr std::array kScenes{Kind::watcher, Kind::exception_brief, Kind::exception_norm, Kind::exception_detail};

void check_word(const std::string& item, std::optional<std::string_view> word, const Words& words) {
  if (!word || std::ranges::count(words, *word) > 0) return;
  const std::string wanted = fmt::format("it takes {}", fmt::join(words, ", "));
  if (word->empty()) throw Refused(bad_item, item, "it is empty; " + wanted);
  throw Refused(unknown_word, item, fmt::format("'{:.80}' is not known; {}", *word, wanted));
}

void check_words(const AclDocument& document) {
  Words scenes{kBriefAlias};
  for (const Kind kind : kScenes) scenes.push_back(scene_word(kind));
  check_word("dump_mode", document.mode, {"input", "output", "all"});
  check_word("dump_data", document.data, {"tensor", "stats"});
  check_word("dump_op_switch", document.op_switch, {"on", "off"});
  check_word("dump_level", document.level, {"op", "kernel", "all"});
  check_word("dump_debug", document.debug, {"on", "off"});
  check_word("dump_scene", document.scene, scenes);
  for (const std::string_view word : document.kernel_data ? split(*document.kernel_data, ',') : Words()) {
    check_word("dump_kernel_data", word, {"all", "printf", "tensor", "assert", "timestamp"});
  }
  Words statistics;
  for (const Statistic statistic : kStatistics) statistics.push_back(statistic_word(statistic));
  for (std::size_t i = 0; document.stats && i < document.stats->size(); ++i) {
    check_word(fmt::format("dump_stats[{}]", i), (*document.stats)[i], statistics);
  }
}

Kind check_scene(const AclDocument& document) {
  if (!document.scene) return Kind::none;
  const std::string excluded = fmt::format("it cannot be on with dump_scene {}", *document.scene);
  if (document.debug == "on") throw Refused(conflict, "dump_debug", excluded);
  if (document.op_switch == "on") throw Refused(conflict, "dump_op_switch", excluded);
  const Kind kind =
      *document.scene == kBriefAlias ? Kind::exception_brief : *std::ranges::find(kScenes, *document.scene, scene_word);
  if (kind == Kind::watcher && document.mode.value_or("output") != "output") {
    throw Refused(conflict, "dump_mode", "it must be output with dump_scene watcher");
  }
  return kind;
}

void check_dump_path(const AclDocument::Text& path) {
  if (!path || path->empty()) throw Refused(bad_item, "dump_path", "it must name the directory to dump into");
  const auto refuse = [&](std::string_view why) {
    throw Refused(bad_value, "dump_path", fmt::format("'{:.200}' {}", *path, why));
  };
  if (path->size() > kMaxPathSize) refuse(fmt::format("is longer than {} bytes", kMaxPathSize));
  if (const auto remote = remote_part(*path)) {
    if (!has_plain_characters(*remote)) refuse("has a character that a remote path cannot have");
    return;
  }
  std::error_code unknown;
  if (path->find('\0') != std::string::npos || !std::filesystem::exists(*path, unknown)) {
    refuse(path->starts_with('~') || path->starts_with('$') ? "does not exist; ~ and variables are not expanded"
                                                            : "does not exist, and is not created for you");
  }
  if (!std::filesystem::is_directory(*path, unknown)) refuse("is not a directory");
  if (::access(path->c_str(), R_OK | W_OK) != 0) refuse("cannot be both read and written");
}

void check_steps(std::string_view text) {
  if (text.empty()) return;
  const Words pieces = split(text, '|');
  if (pieces.size() > kMaxStepPieces) {
    throw Refused(bad_value, "dump_step",
                  fmt::format("it has {} pieces, and may have {}", pieces.size(), kMaxStepPieces));
  }
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const auto span = strict_step_span(pieces[i]);
    if (span && span->first <= span->last) continue;
    throw Refused(
        bad_value, fmt::format("dump_step[{}]", i),
        fmt::format("'{:.80}' {}", pieces[i],
                    span ? "ends before it begins" : "is not N or A-B; write steps as \"0|5-10\", without spaces"));
  }
}

void check_list_entry(const AclDocument& document, const std::string& item, const Entry& entry) {
  const auto refuse_if = [&](bool broken, ConfigError error, std::string_view key, std::string_view text) {
    if (broken) throw Refused(error, fmt::format("{}.{}", item, key), std::string(text));
  };
  if (document.op_switch != "on") {
    refuse_if(entry.model_name == "", bad_item, "model_name", "it is empty; leave it out to select every model");
    refuse_if(entry.layers && entry.layers->empty(), bad_item, "layer",
              "it is empty; leave it out to select every operator");
  }
  if (document.scene) {
    refuse_if(entry.watched.empty(), bad_item, "watcher_nodes", "dump_scene watcher needs operators to watch");
    refuse_if(entry.model_name.has_value(), conflict, "model_name", "it cannot be set with dump_scene watcher");
  } else {
    refuse_if(!entry.watched.empty(), conflict, "watcher_nodes", "it needs dump_scene watcher");
  }
  const std::string too_long = fmt::format("it has more than {} elements", kMaxBlacklistSize);
  refuse_if(entry.type_blacklist.size() > kMaxBlacklistSize, bad_value, "optype_blacklist", too_long);
  refuse_if(entry.name_blacklist.size() > kMaxBlacklistSize, bad_value, "opname_blacklist", too_long);
  if (document.level != "op") {
    constexpr std::string_view kNeedsLevel = R"(it needs "dump_level": "op"; the default, all, will not do)";
    refuse_if(!entry.type_blacklist.empty(), conflict, "optype_blacklist", kNeedsLevel);
    refuse_if(!entry.name_blacklist.empty(), conflict, "opname_blacklist", kNeedsLevel);
    refuse_if(!entry.ranges.empty(), conflict, "opname_range", kNeedsLevel);
  }
  refuse_if(!entry.ranges.empty() && entry.model_name.value_or("").empty(), bad_item, "model_name",
            "opname_range needs it");
  for (std::size_t i = 0; i < entry.ranges.size(); ++i) {
    refuse_if(entry.ranges[i].begin.empty() || entry.ranges[i].end.empty(), bad_value,
              fmt::format("opname_range[{}]", i), "a range needs both begin and end");
  }
}

}  // namespace

std::optional<std::string_view> remote_part(std::string_view path) {
  const std::size_t colon = path.find(':');
  const Words numbers = split(path.substr(0, colon), '.');
  const auto is_octet = [](std::string_view number) { return parse_number<std::uint8_t>(number).has_value(); };
  const bool remote = colon != std::string_view::npos && numbers.size() == 4 && std::ranges::all_of(numbers, is_octet);
  return remote ? std::optional(path.substr(colon + 1)) : std::nullopt;
}

bool has_plain_characters(std::string_view path) {
  constexpr std::string_view kOthers = "\"'<>`|~";
  return std::ranges::all_of(path, [&](unsigned char byte) {
    return byte > ' ' && byte < 0x7F && kOthers.find(static_cast<char>(byte)) == std::string_view::npos;
  });
}

std::optional<capture::StepFilter::Span> strict_step_span(std::string_view piece) {
  const Words bounds = split(piece, '-');
  const auto is_digits = [](std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
  };
  if (bounds.size() > 2 || !std::ranges::all_of(bounds, is_digits)) return std::nullopt;
  const auto number = [](std::string_view digits) { return parse_number<std::uint64_t>(digits).value_or(UINT64_MAX); };
  return capture::StepFilter::Span{number(bounds.front()), number(bounds.back())};
}

Kind check_acl_document(const AclDocument& document, bool check_path) {
  check_words(document);
  const Kind scene = check_scene(document);
  if (is_exception(scene)) return scene;

  if (check_path) check_dump_path(document.path);
  if (document.debug == "on") {
    if (document.op_switch == "on") throw Refused(conflict, "dump_op_switch", "it cannot be on with dump_debug on");
    return Kind::overflow;
  }

  check_steps(document.step.value_or(""));
  if (document.list) {
    for (const auto& [item, entry] : *document.list) check_list_entry(document, item, entry);
  }
  if (document.stats && document.stats->empty()) {
    throw Refused(bad_item, "dump_stats", "it is empty; leave it out for the usual statistics");
  }
  if (document.stats && document.data != "stats")
    throw Refused(conflict, "dump_stats", R"(it needs "dump_data": "stats")");
  if (scene == Kind::watcher) return scene;
  return document.has_entries() || document.op_switch == "on" ? Kind::data : Kind::none;
}

}  // namespace datadump::executor
