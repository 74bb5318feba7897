#include "runtime/analysis/report/explain.hpp"

#include <array>

#include "runtime/analysis/report/terminal.hpp"
#include "runtime/analysis/rules/rules.hpp"

namespace datadump::analysis {
namespace {

// By Stage.
constexpr std::array kStageTitles{"The tolerance",
                                  "The verdict",
                                  "The error that came in",
                                  "What a sound operator adds",
                                  "What the score misses",
                                  "Doubts",
                                  "The cause",
                                  "Where an error ends",
                                  "Harmless differences",
                                  "Masks and buffers in a scan",
                                  "Harmless NaN and Inf"};
static_assert(kStageTitles.size() == kStageCount);

std::string_view summary_of(std::string_view id) { return std::ranges::find(all_rules(), id, &Rule::id)->summary; }

std::vector<std::string_view> commands_of(const Rule& rule) {
  std::vector<std::string_view> commands;
  if ((rule.scope & (kOutput | kInput)) != 0) commands.emplace_back("compare");
  if ((rule.scope & kRerun) != 0) commands.emplace_back("check");
  if ((rule.scope & kFollowed) != 0) commands.emplace_back("check_run");
  if ((rule.scope & (kScanInput | kScanOutput)) != 0) commands.emplace_back("scan");
  return commands;
}

}  // namespace

std::string score_text(double score) {
  return score >= kCertainScore ? "certain" : fmt::format("{:.{}f}", score, score < 10 ? 2 : 0);
}

void write_trace(JsonWriter& json, const Trace& trace) {
  json.key("trace").array([&] {
    for (const TraceEntry& entry : trace) {
      json.object([&] {
        json.field("rule", entry.rule)
            .field("score_before", entry.score_before)
            .field("score_after", entry.score_after);
      });
    }
  });
}

void print_trace(std::string_view title, const Trace& trace) {
  print_line("");
  print_line("{}", title);
  if (trace.empty()) return print_line("  No rule applied.");
  const auto text = [](std::optional<double> score) { return score ? score_text(*score) : ""; };
  Table table({"RULE", ">BEFORE", ">AFTER", "WHY"});
  for (const TraceEntry& entry : trace)
    table.add({std::string(entry.rule), text(entry.score_before), text(entry.score_after),
               std::string(summary_of(entry.rule))});
  table.print("  ");
}

std::string rules_page() {
  std::string page = fmt::format(
      "# The rules\n\nThese {} rules are asked in this order. `--explain` shows those that applied to an operator, "
      "and\n"
      "[How the operator at fault is named](diagnosis.md) gives the method. `datadump rules` prints this page.\n",
      all_rules().size());
  for (std::optional<Stage> stage; const Rule& rule : all_rules()) {
    if (std::exchange(stage, rule.stage) != rule.stage)
      page += fmt::format("\n## {}\n\n| Rule | In | Says |\n|---|---|---|\n",
                          kStageTitles.at(static_cast<std::size_t>(rule.stage)));
    page += fmt::format("| `{}` | {} | {} |\n", rule.id, fmt::join(commands_of(rule), ", "), rule.summary);
  }
  return page;
}

void write_rules(JsonWriter& json) {
  json.array([&] {
    for (const Rule& rule : all_rules())
      json.object(
          [&] { json.field("rule", rule.id).field("commands", commands_of(rule)).field("summary", rule.summary); });
  });
}

}  // namespace datadump::analysis
