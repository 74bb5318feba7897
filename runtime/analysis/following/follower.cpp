#include "runtime/analysis/following/follower.hpp"

#include "runtime/analysis/following/choices.hpp"
#include "runtime/analysis/following/matching.hpp"
#include "runtime/analysis/measure/types.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis::following {

Follower::Follower(store::Run run, const Progress& progress)
    : run_(std::move(run)), ledger_{Sheets::of(run_, progress)}, jitter_(unit()) {}

double Follower::unit() const { return rounding_unit(ledger_.sheets.coarsest); }

bool Follower::has_attention_in_parts() const {
  return std::ranges::any_of(ledger_.sheets.all, [](const Sheet& each) {
    return each.operand.tensor->geometry.shape.size() > 2 &&
           ascii_lowercase(each.operand.dump->op_type).find("softmax") != std::string::npos;
  });
}

std::vector<std::int64_t> Follower::choices(Id value, std::size_t rows, std::size_t count) const {
  return choices_from(ledger_, value, rows, count);
}

Id Follower::offer(Value value, const Lanes& lanes, bool rounds) {
  constexpr std::size_t kMostPending = 64;  // the oldest ones are those that can be the first fault
  for (const Id parent : value.parents)
    std::ranges::copy(ledger_.values[parent].pending, std::back_inserter(value.pending));
  std::ranges::sort(value.pending);
  value.pending.erase(std::unique(value.pending.begin(), value.pending.end()), value.pending.end());
  if (value.pending.size() > 2 * kMostPending)
    value.pending.erase(value.pending.begin() + kMostPending, value.pending.end() - kMostPending);
  if (lanes.batch.length > 0 && lanes.batch.first_position == 0) ledger_.prompt = lanes.batch;
  value.shape = lanes.shape;
  value.width = line_width(lanes.shape);
  const auto number = static_cast<Id>(ledger_.values.size());
  Value& added = ledger_.values.emplace_back(std::move(value));

  const Form form(lanes, Form::axes_of(lanes.shape)[0]);
  for (std::size_t twin = kTwin; twin < kLanes && rounds && added.is_noisy; ++twin)
    form.for_each([&, values = lanes.lane(twin)](std::int64_t at) { values[at] = jitter_(values[at]); });
  if (added.width >= kWindow) match_value(ledger_, number, lanes, added.is_noisy ? &jitter_ : nullptr);

  bool differs = false;
  if (!added.pending.empty())
    form.for_each([&](std::int64_t at) { differs |= lanes.lane(kOwn)[at] != lanes.lane(kLed)[at]; });
  if (!differs) added.pending.clear();
  return number;
}

void Follower::note_result(Id value, const Lanes& lanes, bool is_required) {
  Value& result = ledger_.values[value];
  if (!std::exchange(result.is_result, true) && result.width < kWindow) match_short_result(ledger_, value, lanes);
  for (const Id match : result.matches) ledger_.results.insert(ledger_.matches[match].sheet);
  result.is_required |= is_required;
  if (is_required && result.matches.empty()) ledger_.lost.try_emplace(value, lanes, Form::axes_of(lanes.shape)[0]);
}

}  // namespace datadump::analysis::following
