// The verdict on one pair of tensors.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/analysis/measure/deviation.hpp"
#include "runtime/analysis/pairing/pairing.hpp"
#include "runtime/tensor/metrics.hpp"
#include "runtime/tensor/tolerance.hpp"

namespace datadump::analysis {

enum class Verdict {
  match,
  mismatch,
  unpaired,  // there is nothing to compare it with
  error,     // it, or its partner, cannot be read
};

inline constexpr std::array kVerdicts{Verdict::match, Verdict::mismatch, Verdict::unpaired, Verdict::error};

std::string_view name(Verdict verdict);

struct Criteria {
  // With neither, the data types decide. With only `relative`, `absolute` is that times the golden tensor's root
  // mean square; with only `absolute`, `relative` is 0.
  std::optional<double> relative = {};
  std::optional<double> absolute = {};
  bool with_distribution = false;  // the metrics that need a second pass

  [[nodiscard]] bool are_given() const { return relative || absolute; }
  [[nodiscard]] bool are_exact() const { return are_given() && relative.value_or(0) == 0 && absolute.value_or(0) == 0; }
  // For a tensor whose golden elements are of about this size.
  [[nodiscard]] Tolerance tolerance(const Precision& precision, double golden_size) const;
};

struct WorstElement {
  Shape coordinates;  // in `Judgement::shape`
  Number actual, golden;
};

struct Judgement {
  Verdict verdict = Verdict::error;
  std::string reason = {};  // for anything but a match; or what had to be assumed
  Shape shape = {};
  std::optional<Metrics> metrics = {};  // absent if elements could not be compared
  Tolerance tolerance = {};
  std::uint64_t outliers = 0;
  std::vector<WorstElement> worst = {};
  std::uint64_t saturated_masks = 0;
  std::optional<Deviation> deviation = {};  // for every match and mismatch
  bool has_other_bytes = false;             // only statistics were compared, and hashes show that the tensors differ
};

// The coarser of the two types'.
Precision precision_of(const Pair& pair);

Judgement judge(const Pair& pair, const Precision& precision, const Criteria& criteria);

// Its part for a pair of which a side has no elements. Statistics can show that two tensors differ, but not that they
// are the same.
Result<Judgement> judge_statistics(const Pair& pair, const Precision& precision, const Criteria& criteria);

}  // namespace datadump::analysis
