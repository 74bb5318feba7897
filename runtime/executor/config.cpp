#include "runtime/executor/config.hpp"

#include <algorithm>
#include <array>

#include "runtime/format/exception_names.hpp"
#include "runtime/support/text.hpp"

namespace datadump::executor {
namespace {

using Lines = std::vector<std::string>;

// "a, b and c". A long list is cut.
std::string in_words(std::vector<std::string> words) {
  constexpr std::size_t kMostShown = 8;
  if (words.size() > kMostShown) {
    words[kMostShown - 1] = fmt::format("{} more", words.size() - (kMostShown - 1));
    words.resize(kMostShown);
  }
  if (words.size() < 2) return words.empty() ? "" : words.front();
  return fmt::format("{} and {}", fmt::join(words.begin(), words.end() - 1, ", "), words.back());
}

std::string content_in_words(const Config& config) {
  const char* sides = config.mode == info::DumpMode::all     ? "inputs and outputs"
                      : config.mode == info::DumpMode::input ? "inputs"
                                                             : "outputs";
  if (config.content == capture::Content::tensors) return fmt::format("the {}", sides);
  std::vector<std::string> words;
  for (const Statistic statistic : kStatistics) {
    if (config.statistics.contains(statistic)) words.emplace_back(statistic_word(statistic));
  }
  return fmt::format("statistics ({}) of the {}", fmt::join(words, ", "), sides);
}

std::string steps_in_words(const capture::StepFilter& steps) {
  if (!steps.limits()) return "At every step.";
  std::vector<std::string> words;
  for (const auto [first, last] : steps.spans()) {
    words.push_back(first == last ? fmt::to_string(first) : fmt::format("{} to {}", first, last));
  }
  const bool one = steps.spans().size() == 1 && steps.spans()[0].first == steps.spans()[0].last;
  return fmt::format("At step{} {}, counting from 0.", one ? "" : "s", in_words(words));
}

void explain_exclusions(Lines& lines, const Entry& entry, std::string_view where) {
  for (const auto& [list, whose] :
       {std::pair(&entry.type_blacklist, "operators of type "), std::pair(&entry.name_blacklist, "")}) {
    for (const Exclusion& exclusion : *list) {
      std::vector<std::string> words;
      words.reserve(exclusion.positions.size());
      for (const auto [side, index] : exclusion.positions) words.push_back(fmt::format("{} {}", name(side), index));
      if (words.empty()) continue;
      lines.push_back(fmt::format("  {}: but not {} of {}{}", where, in_words(words), whose, exclusion.name));
    }
  }
}

void explain_selection(Lines& lines, const Config& config) {
  const bool shadowed = config.entry_for(std::nullopt) != nullptr;
  for (const Entry& entry : config.entries) {
    const std::string where = entry.model_name ? "in model " + *entry.model_name : "in every model";
    if (!entry.model_name || !shadowed) {
      if (entry.layers) lines.push_back(fmt::format("  {}: {}", where, in_words(*entry.layers)));
      if (!entry.layers && entry.ranges.empty()) lines.push_back(fmt::format("  {}: every operator", where));
    }
    for (const auto& [begin, end] : entry.ranges) {
      lines.push_back(fmt::format("  {}: every operator launched from {} to {}", where, begin, end));
    }
    explain_exclusions(lines, entry, where);
  }
}

void explain_graphs(Lines& lines, const Config& config) {
  if (config.kind == Kind::overflow) {
    lines.emplace_back("Dumps the inputs and outputs of each operator that overflows, and an overflow record.");
  } else if (config.watches()) {
    const Entry& entry = *config.entry_for(std::nullopt);
    lines.push_back(fmt::format("Watches {} of {}: they are dumped when written, and again after {}.",
                                content_in_words(config), in_words(entry.watched),
                                entry.layers ? in_words(*entry.layers) : "every other operator"));
    explain_exclusions(lines, entry, "in every model");
  } else {
    lines.push_back(fmt::format("Dumps {} of these operators:", content_in_words(config)));
    explain_selection(lines, config);
  }
  lines.push_back(steps_in_words(config.steps));
  lines.push_back(fmt::format("Files go to {}/<time>/<device>/<model>/<model id>/<step>.",
                              classic_model_directory(config.path, {}, {})));
}

}  // namespace

std::optional<Position> Position::parse(std::string_view text) {
  for (const Side side : {Side::input, Side::output}) {
    if (!consume_prefix(text, name(side))) continue;
    const auto index = parse_number<std::size_t>(text);
    return index ? std::optional(Position{side, *index}) : std::nullopt;
  }
  return std::nullopt;
}

const Entry* Config::entry_for(const std::optional<std::string_view>& model_name) const {
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) { return entry.model_name == model_name; });
  return found == entries.end() ? nullptr : &*found;
}

bool Config::watches() const {
  const Entry* entry = entry_for(std::nullopt);
  return kind == Kind::watcher && entry != nullptr && !entry->watched.empty();
}

std::string_view scene_word(Kind kind) {
  switch (kind) {
    case Kind::watcher: return "watcher";
    case Kind::exception_brief: return "aic_err_brief_dump";
    case Kind::exception_norm: return "aic_err_norm_dump";
    case Kind::exception_detail: return "aic_err_detail_dump";
    default: return {};
  }
}

std::string_view statistic_word(Statistic statistic) {
  constexpr std::array<std::string_view, kStatistics.size()> kWords{"Max",          "Min",          "Avg",   "Nan",
                                                                    "Negative Inf", "Positive Inf", "L2norm"};
  return kWords[static_cast<std::size_t>(statistic)];
}

std::vector<std::string> explain(const Config& config) {
  Lines lines;
  if (config.kind != Kind::none && !is_exception(config.kind)) {
    if (config.graph_operators) explain_graphs(lines, config);
    if (!config.graph_operators) lines.emplace_back("Dumps nothing from graphs.");
    if (config.single_operators) {
      const bool overflow = config.kind == Kind::overflow;
      lines.push_back(
          fmt::format("Outside graphs, dumps {} to {}/<time>/<device>.",
                      overflow ? "each operator that overflows" : content_in_words(config) + " of every operator",
                      classic_model_directory(config.path, {}, {})));
    }
  }
  if (config.exception) {
    lines.push_back(fmt::format(
        "When a task faults, logs its launch and dumps its {} to {}/{}/{}/<device>.",
        config.exception->kind == Kind::exception_norm ? "tensors and workspaces" : "buffers without their types",
        classic_model_directory(config.exception->path, {}, {}), kExtraInfoDirectory, kExceptionDirectory));
  }
  if (lines.empty()) lines.emplace_back("Dumps no operator.");
  if (!config.kernel_data.empty()) {
    lines.push_back(fmt::format("Saves these debug records of kernels: {}.", in_words(config.kernel_data)));
  }
  return lines;
}

}  // namespace datadump::executor
