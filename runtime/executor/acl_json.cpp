// From an accepted acl.json to a Config. Each place where CANN does something unexpected leaves a warning.
#include "runtime/executor/acl_json.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "runtime/executor/acl_document.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/text.hpp"

namespace datadump::executor {
namespace {

constexpr std::uint64_t kMaxAclSize = std::uint64_t{4} << 20;  // about 100,000 names

// Whether the directory exists or could be made, and takes files.
bool can_hold_files(std::filesystem::path directory) {
  std::error_code error;
  directory = std::filesystem::absolute(directory, error);
  while (!std::filesystem::exists(directory, error) && directory.has_relative_path())
    directory = directory.parent_path();
  return std::filesystem::is_directory(directory, error) && ::access(directory.c_str(), W_OK | X_OK) == 0;
}

template <class T>
void append_all(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

class Interpreter {
 public:
  Interpreter(AclDocument document, const Circumstances& circumstances, Verdict& verdict)
      : document_(std::move(document)),
        circumstances_(circumstances),
        config_(verdict.config),
        warnings_(verdict.warnings) {}

  void interpret(Kind kind) {
    config_.kind = kind;
    config_.path = circumstances_.path.empty() ? document_.path.value_or("") : circumstances_.path;
    if (document_.kernel_data) {
      for (const std::string_view word : split(*document_.kernel_data, ',')) config_.kernel_data.emplace_back(word);
    }
    if (kind == Kind::data || kind == Kind::watcher) interpret_selection();
    if (kind == Kind::overflow) interpret_overflow();
    if (kind == Kind::none && !document_.keys.empty() && !document_.kernel_data) {
      warn("dump_list", R"(without an entry nothing is dumped; "dump_list": [{}] selects every operator)");
    }
    if (is_exception(kind)) {
      warn_if_present({"dump_list", "dump_mode", "dump_step", "dump_data", "dump_stats", "dump_level"},
                      "an exception dump");
    } else if (kind != Kind::none) {
      interpret_path();
    }
    interpret_exception_scene();
  }

 private:
  void warn(std::string item, std::string text) { warnings_.push_back({std::move(item), std::move(text)}); }

  void warn_if_present(std::initializer_list<const char*> keys, std::string_view what) {
    for (const char* key : keys) {
      if (std::ranges::count(document_.keys, key) > 0) warn(key, fmt::format("it does not apply to {}", what));
    }
  }

  void switch_graphs_off(std::string item, std::string_view why) {
    config_.graph_operators = false;
    warn(std::move(item), fmt::format("nothing is dumped from graphs, because {}", why));
  }

  void refuse_if_remote(const std::string& path) const {
    if (!remote_part(path) || !circumstances_.path.empty()) return;
    throw Refused(ConfigError::unsupported, "dump_path",
                  "datadump does not dump to another host; name a local directory");
  }

  void interpret_path() {
    refuse_if_remote(config_.path);
    if (!circumstances_.variables("NPU_COLLECT_PATH_EXE").empty()) {
      warn("NPU_COLLECT_PATH_EXE", "datadump ignores it, but with it CANN's graph engine dumps only exceptions");
    }
    if (!circumstances_.variables("ASCEND_DUMP_PATH").empty()) {
      warn("ASCEND_DUMP_PATH", "it moves only exception dumps and in-kernel output; the rest goes to dump_path");
    }
    if (circumstances_.path.empty() && !document_.scene && !has_plain_characters(config_.path)) {
      warn("dump_path",
           "datadump takes this path, but CANN's graph engine dumps nothing to one that has a space, "
           "one of \"'<>`|~ or a character outside ASCII");
    }
  }

  void interpret_overflow() {
    config_.single_operators = true;
    config_.mode = info::DumpMode::all;
    if (document_.has_entries()) switch_graphs_off("dump_list", "dump_debug on cannot have one; remove it");
    warn_if_present({"dump_mode", "dump_data", "dump_stats"}, "an overflow dump, which has all inputs and outputs");
    // CANN has not checked the steps by now, so it is the graph engine that finds them wrong.
    auto steps = capture::StepFilter::parse(document_.step.value_or(""));
    if (steps) config_.steps = std::move(*steps);
    if (!steps) switch_graphs_off("dump_step", steps.error().reason());
  }

  void interpret_selection() {
    config_.single_operators = document_.op_switch == "on";
    if (document_.mode == "input") config_.mode = info::DumpMode::input;
    if (document_.mode == "all") config_.mode = info::DumpMode::all;
    if (document_.data == "stats") config_.content = capture::Content::statistics;
    if (document_.stats) config_.statistics = {};
    for (const Statistic statistic : kStatistics) {
      if (document_.stats && std::ranges::count(*document_.stats, statistic_word(statistic)) > 0) {
        config_.statistics.insert(statistic);
      }
    }
    if (config_.kernel_data.empty()) config_.kernel_data = {"all"};
    interpret_steps();
    interpret_entries();
    if (document_.level == "kernel") switch_graphs_off("dump_level", "it is kernel; use op or all");
  }

  void interpret_steps() {
    if (document_.step.value_or("").empty()) return;
    std::vector<capture::StepFilter::Span> spans;
    for (const std::string_view piece : split(*document_.step, '|')) spans.push_back(*strict_step_span(piece));
    config_.steps = capture::StepFilter(std::move(spans));
    if (config_.single_operators) warn("dump_step", "operators outside a graph have no step, and are always dumped");
  }

  void interpret_entries() {
    if (config_.kind == Kind::watcher && !document_.list)
      return switch_graphs_off("dump_list", "there is nothing to watch");
    std::map<std::optional<std::string>, std::size_t> positions;
    for (const auto& [item, entry] : document_.list.value_or(std::vector<AclDocument::ListEntry>())) {
      if (entry.model_name == "" || (entry.layers && entry.layers->empty())) {
        warn(item,
             fmt::format("it is dropped, because its {} is empty", entry.model_name == "" ? "model_name" : "layer"));
        continue;
      }
      warn_about_names(item, entry);
      const auto [position, is_new] = positions.try_emplace(entry.model_name, config_.entries.size());
      is_new ? config_.entries.push_back(entry) : merge(config_.entries[position->second], entry, item);
    }

    if (config_.entries.empty()) {
      config_.entries.emplace_back();
      if (config_.kind == Kind::watcher) {
        warn("dump_list", "it is empty, so nothing is watched: every output of every operator is dumped");
      } else if (document_.level != "kernel") {
        warn("dump_op_switch", "with no entry in dump_list, it also dumps every operator of every graph");
      }
    } else if (positions.contains(std::nullopt)) {
      warn_about_shadowed_entries();
    }
  }

  void merge(Entry& kept, const Entry& later, const std::string& item) {
    const auto replaces = [&](const char* key, bool loses) {
      if (loses)
        warn(item, fmt::format("it replaces the {} of an earlier entry for the same model; join the two", key));
    };
    replaces("layer selection", kept.layers != later.layers);
    replaces("opname_range", !kept.ranges.empty() && !later.ranges.empty());
    replaces("watcher_nodes", kept.watched != later.watched);
    kept.layers = later.layers;
    kept.watched = later.watched;
    if (!later.ranges.empty()) kept.ranges = later.ranges;
    append_all(kept.type_blacklist, later.type_blacklist);
    append_all(kept.name_blacklist, later.name_blacklist);
  }

  void warn_about_shadowed_entries() {
    for (const auto& [item, entry] : *document_.list) {
      if (entry.model_name.value_or("").empty() || (!entry.layers && !entry.ranges.empty())) continue;
      warn(item, "an entry without model_name decides for every model, so this one's layers are ignored");
    }
  }

  void warn_about_names(const std::string& item, const Entry& entry) {
    if (entry.model_name && (entry.model_name->ends_with(".om") || entry.model_name->find('/') != std::string::npos)) {
      warn(item + ".model_name", "an offline model's name is that of its file without the directory and .om");
    }
    const auto check = [&](const char* key, const std::vector<std::string>& names) {
      const auto odd = std::ranges::find_if(names, [](const std::string& name) {
        return name.find_first_of("*?,") != std::string::npos || trimmed(name).size() != name.size() || name.empty();
      });
      if (odd == names.end()) return;
      warn(fmt::format("{}.{}[{}]", item, key, odd - names.begin()),
           fmt::format("'{:.80}' is taken as one exact name, with no wildcards", *odd));
    };
    if (entry.layers) check("layer", *entry.layers);
    check("watcher_nodes", entry.watched);
    const auto removes = [](const Exclusion& exclusion) { return !exclusion.positions.empty(); };
    if (config_.content == capture::Content::tensors &&
        (std::ranges::any_of(entry.type_blacklist, removes) || std::ranges::any_of(entry.name_blacklist, removes))) {
      warn(item, "a dump file numbers its tensors by position, so those after a blacklisted one move up");
    }
  }

  // A variable's directory, if it is set and can be used.
  std::optional<std::string> directory_from(const char* variable) {
    std::string directory = circumstances_.variables(variable);
    if (directory.empty()) return std::nullopt;
    if (can_hold_files(directory)) return directory;
    warn(variable, fmt::format("it is ignored, because no file can be written in '{:.200}'", directory));
    return std::nullopt;
  }

  // CANN reads the variables at start-up, and the first scene that is switched on stays.
  void interpret_exception_scene() {
    std::optional<Kind> kind;
    std::optional<std::string> path;
    const char* source = "ASCEND_DUMP_SCENE";
    if (const std::string word = circumstances_.variables(source); !word.empty()) {
      for (const KindRow& row : kKindRows) {
        if (is_exception(row.value) && scene_word(row.value) == word) kind = row.value;
      }
      if (!kind) warn(source, fmt::format("'{:.80}' is ignored; it is not one of the three aic_err scenes", word));
    }
    if (!kind && (path = directory_from(source = "NPU_COLLECT_PATH"))) kind = Kind::exception_norm;

    if (kind && is_exception(config_.kind) && kind != config_.kind) {
      warn("dump_scene", fmt::format("it has no effect, because {} has switched on {}", source, scene_word(*kind)));
    } else if (kind == Kind::exception_norm && config_.kind != Kind::none && !is_exception(config_.kind)) {
      warn(source, "datadump dumps both, but with it CANN's graph engine dumps only exceptions");
    }
    if (!kind && !is_exception(config_.kind)) return;

    if (!circumstances_.path.empty()) path = circumstances_.path;
    for (const char* variable : {"ASCEND_DUMP_PATH", "ASCEND_WORK_PATH"}) {
      if (path || !(path = directory_from(variable)) || !is_exception(config_.kind) || config_.path.empty()) continue;
      warn("dump_path", fmt::format("{} takes its place in an exception dump", variable));
    }
    if (!path && is_exception(config_.kind) && !config_.path.empty()) refuse_if_remote(*(path = config_.path));
    config_.exception = {kind.value_or(config_.kind), path.value_or("./")};
    if (!can_hold_files(config_.exception->path)) {
      warn("dump_path", fmt::format("no file can be written in '{:.200}'", config_.exception->path));
    }
    if (config_.exception->kind == Kind::exception_detail) {
      warn(kind ? source : "dump_scene",
           "a core file needs the driver's debug interface; datadump writes the brief dump");
    }
  }

  const AclDocument document_;
  const Circumstances& circumstances_;
  Config& config_;
  std::vector<Remark>& warnings_;
};

}  // namespace

void Verdict::log(std::string_view file, const Log& to) const {
  constexpr std::size_t kMostLogged = 50;
  for (const Remark& warning : std::span(warnings).first(std::min(warnings.size(), kMostLogged))) {
    to(Severity::warning, fmt::format("{}: {}", file, warning.message()));
  }
  if (warnings.size() > kMostLogged) {
    to(Severity::warning, fmt::format("{}: and {} more warnings", file, warnings.size() - kMostLogged));
  }
  if (refusal) to(Severity::error, fmt::format("{}: {} [{}]", file, refusal->message(), refusal->code()));
}

std::string process_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  return value != nullptr ? value : "";
}

Verdict check_acl_json(const std::string& text, const Circumstances& circumstances) {
  Verdict verdict;
  try {
    const auto document = parse_acl_document(text, verdict.warnings);
    const Kind kind = document ? check_acl_document(*document, circumstances.path.empty()) : Kind::none;
    Interpreter(document.value_or(AclDocument()), circumstances, verdict).interpret(kind);
  } catch (const Refused& refused) {
    verdict.refusal = refused.refusal;
    verdict.config = {};
  }
  return verdict;
}

Verdict read_acl_json(const std::filesystem::path& file, const Circumstances& circumstances) {
  const auto text = read_whole_file(file, kMaxAclSize);
  if (text) return check_acl_json(*text, circumstances);
  Verdict verdict;
  verdict.refusal = {{"", text.error().reason()}, ConfigError::not_json};
  return verdict;
}

}  // namespace datadump::executor
