#include "runtime/capture/non_finite_watch.hpp"

#include <algorithm>

namespace datadump::capture {
namespace {

// Worst first.
constexpr std::array kCountsOfKinds{&pack::Summary::nans, &pack::Summary::positive_infinities,
                                    &pack::Summary::negative_infinities};

// The place in kCountsOfKinds of the worst that one side has, or its size.
std::size_t worst_kind(const Record& record, pack::PartKind side) {
  const auto is_there = [&](auto count) {
    return std::ranges::any_of(record.parts, [&](const pack::Part& part) {
      return part.kind == side && part.statistics && *part.statistics.*count > 0;
    });
  };
  return std::ranges::find_if(kCountsOfKinds, is_there) - kCountsOfKinds.begin();
}

}  // namespace

bool NonFiniteWatch::chooses(const Record& statistics, std::string_view op_name) {
  static_assert(kCountsOfKinds.size() == kKinds);
  const std::size_t read = worst_kind(statistics, pack::PartKind::input);
  const std::size_t kind = std::min(read, worst_kind(statistics, pack::PartKind::output));
  if (kind == kKinds) return false;

  const std::string step = statistics.step_directory();
  const std::lock_guard lock(mutex_);
  const bool is_first_in_step = std::exchange(last_seen_in_[kind], step) != step;
  const bool has_inputs = statistics.parts.front().kind == pack::PartKind::input;
  std::vector<std::string>& chosen = chosen_[kind];
  if (read == kind || (!has_inputs && !is_first_in_step)) return false;
  if (chosen.size() == kOperatorsPerKind || std::ranges::count(chosen, op_name) > 0) return false;
  chosen.emplace_back(op_name);
  return true;
}

}  // namespace datadump::capture
