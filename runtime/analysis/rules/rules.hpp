// The table of rules, which table.cpp holds.
#pragma once

#include <array>
#include <string>

#include "runtime/analysis/rules/cases.hpp"

namespace datadump::analysis {

// In the order in which they run.
enum class Stage { tolerance, verdict, inputs, allowance, detection, doubt, cause, healing, harm, origin, absorption };
inline constexpr std::size_t kStageCount = static_cast<std::size_t>(Stage::absorption) + 1;

// The tensors that a rule is asked about. kInput is one that no dumped operator explains, and kRerun any of a check.
enum Scope : unsigned { kOutput = 1, kInput = 2, kRerun = 4, kScanInput = 8, kScanOutput = 16, kFollowed = 32 };

struct Rule {
  std::string_view id;
  std::variant<PairEffect (*)(const PairCase&), ScoreEffect (*)(const ScoreCase&), HarmEffect (*)(const HarmCase&),
               ValueEffect (*)(const ValueCase&)>
      function;
  Stage stage;
  unsigned scope;
  std::string_view summary;
};

std::span<const Rule> all_rules();

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

// The rules that are on: all but those that $DATADUMP_RULES_OFF lists, with commas between.
class Rules {
 public:
  Rules();
  // Says which are off, and which names are no rule's.
  void report(std::vector<std::string>& notes, std::vector<std::string>& errors) const;

  // Asks each rule of a stage in turn, and calls handler(rule's id, effect) for those that apply.
  template <class Effect, class Case, class... Handlers>
  void apply(Stage stage, unsigned scope, const Case& asked, Handlers... handlers) const {
    const Overloaded<Handlers...> handle{handlers...};
    for (const Rule* rule : by_stage_[static_cast<std::size_t>(stage)]) {
      if ((rule->scope & scope) == 0) continue;
      if (const Effect effect = std::get<Effect (*)(const Case&)>(rule->function)(asked))
        std::visit([&](const auto& each) { handle(rule->id, each); }, *effect);
    }
  }

 private:
  std::array<std::vector<const Rule*>, kStageCount> by_stage_;
  std::vector<std::string> off_;
};

}  // namespace datadump::analysis
