#include "runtime/analysis/following/accusing.hpp"

#include "runtime/analysis/following/placing.hpp"

namespace datadump::analysis::following {
namespace {

// Which windows of a value have a partner. Each device may have its own.
class Served {
 public:
  explicit Served(const Attempt& attempt)
      : sheets_(attempt.sheets), width_(windows_in(attempt.form->elements.size())) {}

  // On every device that has these very values. Returns whether any window had no partner before.
  bool add(const Segment& segment) {
    bool is_new = false;
    for (Id line = segment.line; line != LineIndex::kNone; line = sheets_.lines.line(line).next_copy) {
      std::vector<bool>& row = rows_.try_emplace({sheets_.of_line(line).device, segment.row}, width_).first->second;
      const auto first = row.begin() + segment.from / kWindow, end = first + windows_in(segment.length);
      is_new |= std::find(first, end, false) != end;
      std::fill(first, end, true);
    }
    return is_new;
  }

 private:
  const Sheets& sheets_;
  const Id width_;
  std::map<std::pair<Id, Id>, std::vector<bool>> rows_;  // by device and row
};

// Those from which the run has made a sheet that is this value, and is sound. They lead up to it, and so are not it.
std::set<Id> sheets_on_the_way(const Attempt& attempt) {
  std::set<Id> sound, before;
  for (const Taken& each : attempt.taken) {
    if (!attempt.sheets[attempt.sheet_of(*each.prospect)].is_move()) sound.insert(attempt.sheet_of(*each.prospect));
  }
  std::vector<Id> open(sound.begin(), sound.end());
  for (std::size_t depth = 0; depth < kLongestStretch; ++depth) {
    for (const Id each : std::exchange(open, {})) {
      for (const Id parent : attempt.sheets[each].parents) {
        if (!sound.contains(parent) && before.insert(parent).second) open.push_back(parent);
      }
    }
  }
  return before;
}

// Some sheets can be like this value only by chance. A view of a sound one has no element that could be wrong.
void drop_innocent(const Attempt& attempt, Chosen& doubtful) {
  const std::set<Id> on_the_way = sheets_on_the_way(attempt);
  const auto is_sound = [&](Id parent) { return attempt.ledger.is_sound(attempt.sheets[parent]); };
  std::map<Id, bool> shows_sound;
  std::erase_if(doubtful, [&](const Prospect* each) {
    const Id number = attempt.sheet_of(*each);
    const Sheet& sheet = attempt.sheets[number];
    const auto [known, is_new] = shows_sound.try_emplace(number);
    if (is_new) known->second = sheet.is_view && !sheet.parents.empty() && std::ranges::all_of(sheet.parents, is_sound);
    return known->second || (!each->is_forced && on_the_way.contains(number));
  });
}

// Short lines are often alike, and one that runs along the tokens may go on with another request's. If a few are
// wrong and that matters, it shows further on.
bool may_be_chance(const Attempt& attempt, const Sheet& sheet, const Chosen& chosen) {
  const bool runs_along_tokens = std::cmp_equal(attempt.form->elements.size(), attempt.lanes.batch.length) &&
                                 sheet.width != attempt.form->elements.size();
  if (sheet.is_short() || runs_along_tokens) return true;
  if (chosen[0]->segment.length >= kShortestPiece) return false;
  std::set<Id> paired;
  for (const Taken& each : attempt.taken) {
    if (&attempt.sheets.of_line(each.prospect->segment.line) == &sheet) paired.insert(each.prospect->segment.line);
  }
  if (kFewLines * chosen.size() >= sheet.height &&
      paired.size() + chosen.size() + sheet.height / kFewLines >= sheet.height && chosen.size() >= kFewLines)
    return false;
  std::size_t ours = 0;
  for (Id line = 0; line < sheet.height; ++line) ours += attempt.owners.is_ours(sheet.group, line);
  const bool is_of_tokens = attempt.rows() == attempt.rows_of_tokens();
  return 2 * chosen.size() <= (is_of_tokens && ours > 0 ? ours : sheet.height);
}

// A tensor is like the values that lead up to its own, and those that follow. The nearest has the accusation.
void leave_to_nearer_values(const Attempt& attempt, Chosen& chosen) {
  double now = 0, before = 0;
  for (const Prospect* each : chosen) {
    const Match* earlier = attempt.accusation_of(each->segment);
    if (earlier == nullptr) continue;
    const auto same = std::ranges::lower_bound(earlier->segments, each->segment.line, {}, &Segment::line);
    now += each->distances[kOwn];
    before += same->distance;
  }
  if (now * kNearer >= before)
    std::erase_if(chosen, [&](const Prospect* each) { return attempt.accusation_of(each->segment) != nullptr; });
}

}  // namespace

std::map<Id, Chosen> accuse(Attempt& attempt, Chosen doubtful) {
  if (doubtful.empty()) return {};
  Served served(attempt);
  for (const Taken& each : attempt.taken) served.add(each.prospect->segment);
  // The older rows of a cache are other tokens', and so were not taken. But they are the run's own, bit for bit.
  for (const Prospect& each : attempt.prospects.all()) {
    if (each.distances[kOwn] == 0 && is_another_tokens(attempt, each.segment)) served.add(each.segment);
  }

  // Its place in a sheet of this value's says more for a line than any likeness.
  const std::set<Id> own = own_sheets(attempt);
  drop_innocent(attempt, doubtful);
  const auto is_due = [&](const Prospect* each) { return each->is_forced && own.contains(attempt.sheet_of(*each)); };
  std::ranges::stable_sort(doubtful, {}, [&](const Prospect* each) {
    return std::tuple(attempt.sheets[attempt.sheet_of(*each)].is_view, !is_due(each), each->least_distance());
  });
  std::map<std::pair<Id, Id>, double> used;  // a line serves again only for the same token
  std::map<Id, Chosen> by_sheet;
  for (const Prospect* each : doubtful) {
    const Segment& segment = each->segment;
    const auto is_open = [&](Id match) {
      return match == LineIndex::kNone || attempt.ledger.matches[match].kind == Match::accused;
    };
    const auto first_use = used.find({segment.line, segment.start});
    if (each->is_piece || !is_in_place(attempt, *each) ||
        std::ranges::none_of(attempt.ledger.windows_of(segment), is_open) ||
        (first_use != used.end() && each->least_distance() > kNearer * first_use->second) ||
        !(served.add(segment) || is_due(each)))
      continue;
    used.try_emplace({segment.line, segment.start}, each->least_distance());
    by_sheet[attempt.sheet_of(*each)].push_back(each);
  }
  std::map<Id, Chosen> faint;
  for (auto& [sheet, chosen] : by_sheet) {
    const bool is_faint = may_be_chance(attempt, attempt.sheets[sheet], chosen);
    leave_to_nearer_values(attempt, chosen);
    if (is_faint) {
      faint.emplace(sheet, std::move(chosen));
      continue;
    }
    for (const Prospect* each : chosen) {
      if (!each->is_forced) add_owners(attempt, each->segment);
    }
    const Match::Kind kind = kind_beside_the_rest(attempt, sheet, chosen);
    attempt.add_match(kind, sheet, std::move(chosen));
  }
  return faint;
}

void note_stale_sheets(Attempt& attempt) {
  const auto is_anothers = [&](Id match) { return attempt.ledger.matches[match].value != attempt.value; };
  std::set<Id> rows, stale;
  for (const Taken& each : attempt.taken) {
    if (each.kind != Match::accused || !attempt.sheets[attempt.sheet_of(*each.prospect)].is_view)
      rows.insert(each.prospect->segment.row);
    if (each.kind == Match::accused &&
        std::ranges::any_of(attempt.ledger.windows_of(each.prospect->segment), is_anothers))
      stale.insert(attempt.sheet_of(*each.prospect));
  }
  for (const Due& each : attempt.prospects.due()) {
    if (!rows.contains(each.row)) stale.insert(each.sheet);
  }
  for (const Id sheet : stale.empty() ? stale : own_sheets(attempt)) {
    if (stale.contains(sheet)) attempt.ledger.stale.insert(&attempt.sheets[sheet]);
  }
}

Match::Kind kind_beside_the_rest(const Attempt& attempt, Id sheet, const Chosen& chosen) {
  for (const Id number : attempt.ledger.values[attempt.value].matches) {
    const Match& rest = attempt.ledger.matches[number];
    if (rest.sheet != sheet || rest.form != attempt.form) continue;
    Misfit together = rest.misfit;
    for (const Prospect* each : chosen) together.merge(each->misfits[attempt.lane_for(*each, rest.kind)]);
    if (together.score() <= 1) return rest.kind;
  }
  return Match::accused;
}

}  // namespace datadump::analysis::following
