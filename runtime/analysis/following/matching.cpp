#include "runtime/analysis/following/matching.hpp"

#include "runtime/analysis/following/accusing.hpp"
#include "runtime/analysis/following/confirming.hpp"
#include "runtime/analysis/following/placing.hpp"

namespace datadump::analysis::following {
namespace {

// One line scatters more than a sheet. So it has some slack, if the best ones for the sheet fit together.
Chosen take_fitting(const Attempt& attempt, Chosen& rest, Lane lane) {
  // The led lane has an accused value from the run itself, and so cannot clear it.
  const auto may_fit = [&](const Prospect* each) {
    return each->score(lane) <= kLineSlack && (lane == kOwn || attempt.accusation_of(each->segment) == nullptr);
  };
  std::ranges::stable_sort(rest, {}, [&](const Prospect* each) { return each->score(lane); });
  std::set<std::pair<Id, Id>> served;
  std::set<const Prospect*> best;
  Misfit together;
  for (const Prospect* each : rest) {
    if (!may_fit(each) || !served.emplace(each->segment.line, each->segment.start).second) continue;
    best.insert(each);
    together.merge(each->misfits[lane]);
  }
  Chosen fitting;
  std::erase_if(rest, [&](const Prospect* each) {
    const bool fits = may_fit(each) && (each->score(lane) <= 1 || (best.contains(each) && together.score() <= 1));
    if (fits) fitting.push_back(each);
    return fits;
  });
  return fitting;
}

// A few large elements can make up the noise of a line, and hide that its small ones are another's. So a line and a row
// must be about as near to each other as to any.
void drop_second_best(Attempt& attempt) {
  using Place = std::tuple<Id, Id, Id>;
  std::map<Place, double> of_rows, of_lines;
  const auto nearest_of = [&](const Taken& each) {
    const Segment& segment = each.prospect->segment;
    return std::array{&of_rows.try_emplace({segment.row, segment.from, segment.length}, 1).first->second,
                      &of_lines.try_emplace({segment.line, segment.start, segment.length}, 1).first->second};
  };
  for (const Taken& each : attempt.taken) {
    for (double* nearest : nearest_of(each)) *nearest = std::min(*nearest, each.prospect->least_distance());
  }
  std::erase_if(attempt.taken, [&, unit = rounding_unit(attempt.sheets.coarsest)](const Taken& each) {
    const auto [of_row, of_line] = nearest_of(each);
    return !each.prospect->is_forced && each.prospect->least_distance() > 2 * std::min(*of_row, *of_line) + unit;
  });
}

// Where the noise is large, other lines than the right one fit too. A lane that took one of those would lose its noise,
// and accuse the next value.
void drop_uncertain(Attempt& attempt) {
  const auto place_of = [&](const Taken& each) {
    return std::tuple(attempt.sheet_of(*each.prospect), each.prospect->segment.row, each.prospect->segment.from);
  };
  std::map<std::tuple<Id, Id, Id>, std::size_t> fits;
  for (const Taken& each : attempt.taken) ++fits[place_of(each)];
  std::erase_if(attempt.taken, [&](const Taken& each) {
    return each.kind == Match::sound && !each.is_in_usual_place &&
           (fits[place_of(each)] > 1 || each.prospect->distances[kOwn] > kAlike);
  });
}

void set_lanes(const Attempt& attempt, std::int64_t at, float actual, Jitter* jitter) {
  attempt.lanes.lane(kOwn)[at] = attempt.lanes.lane(kLed)[at] = actual;
  for (std::size_t twin = kTwin; twin < kLanes; ++twin)
    attempt.lanes.lane(twin)[at] = jitter != nullptr ? (*jitter)(actual) : actual;
}

// Any numbers are right there, but they go into masked scores and choose experts. A NaN would pass a mask.
// Only a sheet that is surely this value can give them, and only to a row that fits nothing.
void take_over_padding(const Attempt& attempt, Jitter* jitter) {
  if (attempt.prospects.other_padding().empty()) return;
  const std::set<Id> own = own_sheets(attempt);
  std::set<Id> fitting;
  for (const Prospect& each : attempt.prospects.all()) fitting.insert(each.segment.row);
  for (const Segment& segment : attempt.prospects.other_padding()) {
    if (fitting.contains(segment.row) || !own.contains(attempt.sheets.lines.line(segment.line).sheet)) continue;
    for (std::size_t i = segment.from; const float actual : attempt.ledger.values_of(segment)) {
      const std::int64_t at = attempt.form->lines[segment.row] + attempt.form->elements[i++];
      if (std::isfinite(actual)) set_lanes(attempt, at, actual, jitter);
    }
  }
}

// The best comes last. The led lane prefers what only it explains, since another device may have made no fault.
void hand_over(Attempt& attempt, Jitter* jitter) {
  std::ranges::stable_sort(attempt.taken, {}, [](const Taken& each) {
    return std::tuple(each.kind, each.is_in_usual_place, each.is_fresh,
                      -each.prospect->score(each.kind == Match::sound ? kOwn : kLed));
  });
  for (const auto& [prospect, kind, is_in_usual_place, is_fresh] : attempt.taken) {
    const Segment& segment = prospect->segment;
    for (std::size_t i = segment.from; const float actual : attempt.ledger.values_of(segment)) {
      const std::int64_t at = attempt.form->lines[segment.row] + attempt.form->elements[i++];
      if (are_masks(actual, attempt.lanes.lane(kOwn)[at])) continue;
      attempt.lanes.lane(kLed)[at] = actual;
      if (kind == Match::sound || kind == Match::lossy) set_lanes(attempt, at, actual, jitter);
    }
  }
}

void match(Attempt attempt, Jitter* jitter) {
  std::map<Id, Chosen> by_sheet;
  for (const Prospect& each : attempt.prospects.all()) {
    if (!is_another_tokens(attempt, each.segment)) by_sheet[attempt.sheet_of(each)].push_back(&each);
  }
  Chosen doubtful;
  for (auto& [sheet, rest] : by_sheet) {
    attempt.add_match(Match::sound, sheet, take_fitting(attempt, rest, kOwn));
    attempt.add_match(Match::followed, sheet, take_fitting(attempt, rest, kLed));
    std::ranges::copy(rest, std::back_inserter(doubtful));
  }
  drop_second_best(attempt);
  note_owners(attempt);
  std::map<Id, Chosen> faint = accuse(attempt, std::move(doubtful));
  note_stale_sheets(attempt);
  test_accusations(attempt);
  drop_uncertain(attempt);
  take_over_padding(attempt, jitter);
  hand_over(attempt, jitter);
  // No lane takes these, so nothing confirms them. They stand only in a result.
  for (auto& [sheet, chosen] : faint) {
    const Match::Kind kind = kind_beside_the_rest(attempt, sheet, chosen);
    attempt.add_match(kind, sheet, std::move(chosen));
  }
}

}  // namespace

void match_value(Ledger& ledger, Id number, const Lanes& lanes, Jitter* jitter) {
  for (bool is_first = true; const std::size_t axis : Form::axes_of(lanes.shape)) {
    const auto form = std::make_shared<const Form>(lanes, axis);
    const Prospects prospects(ledger, lanes, *form, std::exchange(is_first, false));
    if (!prospects.all().empty()) match({ledger, number, lanes, form, prospects}, jitter);
    const auto is_sound = [&](Id each) { return ledger.matches[each].kind != Match::accused; };
    if (std::ranges::any_of(ledger.values[number].matches, is_sound)) return;
  }
}

void match_short_result(Ledger& ledger, Id number, const Lanes& lanes) {
  const auto form = std::make_shared<const Form>(lanes, Form::axes_of(lanes.shape)[0]);
  Prospects prospects(ledger, lanes, *form, /*is_thorough=*/false);
  prospects.add_short_sheets();
  match({ledger, number, lanes, form, prospects}, nullptr);
}

}  // namespace datadump::analysis::following
