// Rules for where an error ends, and whether one that does was a fault at all.
#pragma once

#include <cmath>

#include "runtime/analysis/measure/pattern.hpp"
#include "runtime/analysis/rules/cases.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis::rules {

inline HarmEffect harmless_if(bool holds) { return holds ? HarmEffect(Harmless()) : std::nullopt; }

// An error that is only added to larger values, or scaled down with them, drops in just one of the two respects.
inline ScoreEffect error_drops(const ScoreCase& c) {
  if (!c.inputs.is_tainted || ErrorBound::of(c.row, c.content).is_unbounded) return {};
  Heal heal;
  double explained = std::max(std::hypot(c.inputs.explained, rounding_unit(c.type)), c.context.step.usual.rms);
  for (const InputEdge& edge : c.context.edges) {
    const ErrorBound& its = *edge.error;
    const bool drops = !c.error.is_from_statistics && kHealingDrop * c.error.rms <= its.rms &&
                       kHealingDrop * c.error.absolute_rms <= its.absolute_rms;
    if (!its.is_tainted) continue;
    if (!edge.is_guess && (drops || its.is_unbounded)) {
      heal.rows.push_back(edge.row);
    } else {
      explained = std::max(explained, its.rms);
    }
  }
  if (heal.rows.empty() || (c.error.rms > kTimesRounding * explained && c.cause != Cause::made)) return {};
  return heal;
}

inline HarmEffect other_masks(const HarmCase& c) {
  return harmless_if(c.row.judgement.deviation->has_other_masks && !c.reach.end && !c.error.is_tainted);
}

inline HarmEffect rounding_in_a_result(const HarmCase& c) {
  return harmless_if(c.cause && c.is_rounding && c.reach.end && !c.reach.harm);
}

inline HarmEffect reaches_nothing(const HarmCase& c) {
  if (!c.cause || c.cause == Cause::overwritten || c.reach.end) return {};
  if (c.healed_by == nullptr || c.healed_by->operator_index == c.row.operator_index) return Harmless();
  // A ReLU, a softmax or a norm only swallows these.
  if (c.cause == Cause::weight) return {};
  if (c.cause != Cause::made) return Harmless();
  return harmless_if(c.row.judgement.deviation->has_nan ? c.is_selected : c.error.is_unbounded);
}

inline HarmEffect unwritten_memory(const HarmCase& c) {
  return harmless_if(c.row.pair.actual.dump->name_of(*c.row.pair.actual.tensor) == dump_data::kUnwrittenName);
}

inline HarmEffect undone(const HarmCase& c) {
  const bool is_programs =
      c.row.is(store::Role::input) || c.row.pair.stretch != nullptr || !c.row.other_arguments.empty();
  return harmless_if(c.cause && c.cause != Cause::overwritten && !c.reach.end && c.is_undone &&
                     (is_programs || c.cause == Cause::weight));
}

// Wrong numbers that a kernel computed are still a bug if this input happens to hide them, as a ReLU or a norm can.
inline bool is_hidden_fault(const HarmCase& c) {
  return c.cause == Cause::made && !c.reach.end && c.healed_by != nullptr;
}

inline HarmEffect permutation(const HarmCase& c) {
  const Deviation& own = *c.row.judgement.deviation;
  const double rounding = c.input_error + c.error.unit;
  const double change_of_norm = std::abs(own.gain + own.rms * own.rms / 2);
  if (!is_hidden_fault(c) || change_of_norm > std::min(rounding, kNormOverError * own.rms * own.rms)) return {};
  const auto ours = store::statistics_of(*c.row.pair.actual.tensor).value_or(std::nullopt);
  const auto theirs = store::statistics_of(*c.row.pair.golden.tensor).value_or(std::nullopt);
  const auto agree = [&](auto extreme) {
    return !(std::abs(real_of(*ours.*extreme) - real_of(*theirs.*extreme)) >
             kTimesRounding * rounding * own.golden_max_abs);
  };
  return harmless_if(ours && theirs && agree(&Statistics::min) && agree(&Statistics::max));
}

// A mean also has fewer elements, and less error by the root of their number.
inline HarmEffect cut_off(const HarmCase& c) {
  if (!is_hidden_fault(c)) return {};
  const Deviation& own = *c.row.judgement.deviation;
  const Deviation& left = *c.healed_by->judgement.deviation;
  if (left.count >= own.count) return {};
  const auto pattern = find_pattern(c.row, std::isfinite(c.input_error) ? c.input_error : 0);
  if (!pattern || pattern->kind == Pattern::gain || pattern->kind == Pattern::offset) return {};
  const double averaging = std::sqrt(static_cast<double>(own.count) / std::max(1.0, static_cast<double>(left.count)));
  return harmless_if(pattern->kind == Pattern::tail || pattern->kind == Pattern::channel ||
                     own.rms > kTimesRounding * averaging * left.rms);
}

}  // namespace datadump::analysis::rules
