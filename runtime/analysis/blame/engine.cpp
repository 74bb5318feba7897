#include "runtime/analysis/blame/engine.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace datadump::analysis {
namespace {

// Visibly, or across the limit.
bool has_moved(double before, double after) {
  return std::abs(after - before) > before / 100 || (before > 1) != (after > 1);
}

void leave_unjudged(Row& row, std::string_view reason) {
  row.judgement = {Verdict::unpaired, std::string(reason), row.judgement.shape};
}

}  // namespace

Precision settle_verdict(const Rules& rules, Stage stage, Scope scope, Row& row, const PairCase& asked) {
  Precision precision = precision_of(row.pair);
  Judgement& judgement = row.judgement;
  rules.apply<PairEffect>(
      stage, scope, asked,
      [&](std::string_view rule, const Coarsen& effect) {
        // The floor stays its own: what was too small for an earlier type may have been scaled since.
        const Precision wider = coarser(precision, {effect.precision.relative, 0, effect.precision.largest});
        if (std::exchange(precision, wider) != wider && judgement.verdict != Verdict::match)
          row.trace.push_back({rule});
      },
      [&](std::string_view rule, const Equate& effect) {
        if (row.is_mismatch()) judgement.reason = effect.reason;
        judgement.verdict = Verdict::match;
        judgement.deviation = effect.error;
        judgement.outliers = 0;
        judgement.worst.clear();
        row.trace.push_back({rule});
      },
      [&](std::string_view rule, const Tolerate&) {
        row.is_tolerated = true;
        row.trace.push_back({rule});
      },
      [&](std::string_view rule, const CannotJudge& effect) {
        leave_unjudged(row, effect.reason);
        row.trace.push_back({rule});
      });
  return precision;
}

Assessment assess(const Rules& rules, Scope scope, Row& row, ScoreCase& asked) {
  std::optional<std::string_view> obstacle;
  // A rule that has neither decided anything nor moved a score is left out of the trace.
  const auto set_score = [&](std::string_view rule, double score, bool has_decided) {
    const double before = std::exchange(asked.score.value, score);
    if (has_decided || has_moved(before, score)) row.trace.push_back({rule, before, score});
  };
  const auto score_again = [&](std::string_view rule, bool has_decided) {
    const Score score = score_of(asked.error, asked.content, asked.inputs, asked.allowance);
    set_score(rule, score.value, has_decided || has_moved(asked.score.excess, score.excess));
    asked.score = score;
  };
  for (const Stage stage :
       {Stage::inputs, Stage::allowance, Stage::detection, Stage::doubt, Stage::cause, Stage::healing}) {
    if (obstacle || (stage != Stage::inputs && !row.judgement.deviation)) break;
    rules.apply<ScoreEffect>(
        stage, scope, asked,
        [&](std::string_view rule, const Assume& effect) {
          const ErrorBound before = std::exchange(asked.inputs, effect.inputs);
          const bool is_other = before.is_unbounded != asked.inputs.is_unbounded ||
                                before.is_quantised != asked.inputs.is_quantised ||
                                before.certainty != asked.inputs.certainty;
          score_again(rule, is_other && !asked.error.is_zero());
        },
        [&](std::string_view rule, const Widen& effect) {
          asked.allowance.widen(effect);
          score_again(rule, false);
        },
        [&](std::string_view rule, const Rescore& effect) {
          if (!effect.reason.empty()) row.judgement.reason = effect.reason;
          set_score(rule, effect.score, false);
        },
        [&](std::string_view rule, const Attribute& effect) {
          if (effect.cause) asked.cause = effect.cause;
          asked.is_rounding |= effect.is_rounding;
          row.is_tolerated |= effect.is_rounding;
          set_score(rule, effect.score.value_or(asked.score.value), true);
        },
        [&](std::string_view rule, const Heal& effect) {
          asked.healed = effect.rows;
          set_score(rule, asked.score.value, true);
        },
        [&](std::string_view rule, const CannotJudge& effect) {
          obstacle = effect.reason;
          set_score(rule, 0, true);
        });
  }
  if (obstacle) leave_unjudged(row, *obstacle);
  const ErrorBound& inputs = asked.inputs;
  if (row.judgement.deviation && scope != kInput && asked.content != Content::index && !inputs.is_unbounded)
    row.allowed_error = asked.score.allowed;
  return {.input_error = inputs.is_unbounded ? std::numeric_limits<double>::infinity() : inputs.rms,
          .score = asked.score.value,
          .certainty = inputs.certainty,
          .cause = asked.cause,
          .is_rounding = asked.is_rounding};
}

bool is_harmless(const Rules& rules, Row& row, const HarmCase& asked) {
  const std::size_t before = row.trace.size();
  rules.apply<HarmEffect>(Stage::harm, scope_of(row), asked,
                          [&](std::string_view rule, Harmless) { row.trace.push_back({rule}); });
  return row.trace.size() > before;
}

bool settle_value(const Rules& rules, Stage stage, Scope scope, Value& value, const ValueCase& asked, Trace& trace) {
  bool is_absorbed = false;
  const auto set = [&](bool& flag, std::string_view rule) {
    if (!std::exchange(flag, true)) trace.push_back({rule});
  };
  rules.apply<ValueEffect>(
      stage, scope, asked, [&](std::string_view rule, Mask) { set(value.is_mask, rule); },
      [&](std::string_view rule, Unused) { set(value.is_unused, rule); },
      [&](std::string_view rule, Harmless) { set(is_absorbed, rule); });
  return is_absorbed;
}

}  // namespace datadump::analysis
