// Why values are wrong, and which rules said so.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace datadump::analysis {

// Of the operator that has a cause: how many of its producers, and of its readers, a result keeps.
inline constexpr std::size_t kMaxNeighbours = 8;

// Why values are wrong. A scan gives one of the first four. A comparison gives any but `inherited` and `unknown`.
enum class Cause {
  made,         // by the operator: NaN or Inf from finite inputs, or more error than its rounding explains
  inherited,    // an input has NaN or Inf
  overwritten,  // an input is not what its producer wrote
  unknown,      // the inputs were not dumped
  weight,       // the first difference is in a weight
  input,        // the runs were given different inputs
  precision,    // a sound operator amplifies rounding past the tolerance
  accumulated,  // the rounding of sound operators adds up past the tolerance
};

constexpr std::string_view name(Cause cause) {
  switch (cause) {
    case Cause::made: return "made";
    case Cause::inherited: return "inherited";
    case Cause::overwritten: return "overwritten";
    case Cause::weight: return "weight";
    case Cause::input: return "input";
    case Cause::precision: return "precision";
    case Cause::accumulated: return "accumulated";
    case Cause::unknown: break;
  }
  return "unknown";
}

// `unknown` for any text that is no cause's name.
constexpr Cause cause_called(std::string_view text) {
  for (int i = 0; i <= static_cast<int>(Cause::accumulated); ++i) {
    if (name(static_cast<Cause>(i)) == text) return static_cast<Cause>(i);
  }
  return Cause::unknown;
}

// How much is known of the error that reached an operator. It is estimated if its inputs were not all compared.
enum class Certainty { measured, estimated, unknown };

// A rule that applied to a tensor. Rules about verdicts, and those of a scan, have no scores.
struct TraceEntry {
  std::string_view rule;
  std::optional<double> score_before = {}, score_after = {};
};
using Trace = std::vector<TraceEntry>;

}  // namespace datadump::analysis
