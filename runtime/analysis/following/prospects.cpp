#include "runtime/analysis/following/prospects.hpp"

namespace datadump::analysis::following {

Prospects::Prospects(const Ledger& ledger, const Lanes& value, const Form& form, bool is_thorough)
    : ledger_(ledger), value_(value), form_(form) {
  constexpr Id kLinesProbed = 16;
  const auto height = static_cast<Id>(form.lines.size());
  for (Id row = 0; row < height && !is_thorough; row += height / kLinesProbed + 1)
    is_thorough = std::ranges::any_of(hits_for(row), [&](const LineIndex::Hit& hit) {
      const Floats theirs = ledger.sheets.lines.values(hit.line);
      const std::size_t from = std::max<std::int64_t>(-hit.shift, 0), start = std::max<std::int64_t>(hit.shift, 0);
      const std::size_t length = std::min(own_.size() - from, theirs.size() - start);
      return length == std::min(own_.size(), theirs.size()) &&
             distance(theirs.subspan(start, length), Floats(own_).subspan(from, length)) <= kAlike;
    });
  if (!is_thorough) return;
  expectations_.resize(height);
  for (Id row = 0; row < height; ++row) {
    const std::vector<LineIndex::Hit> hits = hits_for(row);
    if (hits.empty() || expect(row).is_mostly_noise) continue;
    for (const LineIndex::Hit& hit : hits) add(row, hit, /*is_forced=*/false);
  }
  drop_stray_pieces();
  add_by_neighbours();
  drop_chance_lines();
  add_by_order();
  add_by_owners();
}

std::vector<LineIndex::Hit> Prospects::hits_for(Id row) {
  constexpr std::size_t kMostHits = 8;  // for each window
  form_.read(value_.lane(kOwn), row, own_);
  form_.read(value_.lane(kLed), row, led_);
  std::vector<LineIndex::Hit> hits = ledger_.sheets.lines.find(own_);
  if (led_ != own_) {
    const std::vector<LineIndex::Hit> own = std::exchange(hits, {});
    std::ranges::set_union(own, ledger_.sheets.lines.find(led_), std::back_inserter(hits));
  }
  // Where so many lines are alike, only their places can tell which is meant.
  const std::size_t most = kMostHits * windows_in(own_.size());
  if (hits.size() > most) std::erase_if(hits, [&](const LineIndex::Hit& each) { return !is_owner(each.line, row); });
  if (hits.size() > most) hits.clear();
  return hits;
}

bool Prospects::is_owner(Id line, Id row) const {
  const Sheet& sheet = ledger_.sheets.of_line(line);
  const auto owners = ledger_.owners.of({value_.batch.call, form_.lines.size(), form_.token_stride}, row);
  return std::ranges::count(owners, Owner{sheet.group, line - sheet.first_line, sheet.place()}) > 0;
}

const Expectation& Prospects::expect(Id row) {
  if (!expectations_[row]) expectations_[row].emplace(value_, form_, row, ledger_.sheets.coarsest);
  return *expectations_[row];
}

Prospect Prospects::measured(const Segment& segment) const {
  const Expectation& expected = expectation(segment.row);
  const Floats actual = ledger_.values_of(segment);
  Prospect prospect{segment};
  for (const Lane lane : {kOwn, kLed}) {
    const bool is_known = lane == kLed && !expected.has_parted;
    prospect.misfits[lane] = is_known ? prospect.misfits[kOwn] : expected.misfit(actual, lane, segment.from);
    prospect.scores[lane] = prospect.misfits[lane].score();
    prospect.distances[lane] =
        is_known ? prospect.distances[kOwn] : distance(actual, expected.lane(lane).subspan(segment.from));
  }
  return prospect;
}

void Prospects::add(Id row, const LineIndex::Hit& hit, bool is_forced) {
  const auto from = static_cast<Id>(std::max<std::int64_t>(-hit.shift, 0));
  const auto start = static_cast<Id>(std::max<std::int64_t>(hit.shift, 0));
  const Id width = ledger_.sheets.of_line(hit.line).width;
  const auto [place, is_new] = is_listed_.try_emplace({row, hit}, false);
  const bool is_known = !is_new && (place->second || !is_forced);
  if (is_known || start >= width || from >= form_.elements.size()) return;
  const Segment segment{hit.line, start, std::min(static_cast<Id>(form_.elements.size()) - from, width - start), row,
                        from};
  // Two lines may overlap in a window or two by chance.
  if (segment.length < std::min({kShortestPiece, width, static_cast<Id>(form_.elements.size())})) return;
  expect(row);

  Prospect whole = measured(segment);
  whole.is_forced = is_forced;
  if (form_.is_padding(row) && !whole.is_close()) {
    if (is_forced) other_padding_.push_back(segment);
    return;
  }
  // Where the noise is large anything is close, so only likeness or its place makes it a prospect.
  if (is_forced || whole.least_distance() <= kNear) {
    place->second = true;
    all_.push_back(whole);
  }
  if (whole.is_close() || is_forced) return;
  add_pieces(whole, kOwn);
  if (expectation(row).has_parted) add_pieces(whole, kLed);
}

// Either side may have fused, or sharded, what the other has not. A piece ends where the values become unrelated.
void Prospects::add_pieces(const Prospect& whole, Lane lane) {
  const Segment& all = whole.segment;
  const Expectation& expected = expectation(all.row);
  const Floats actual = ledger_.values_of(all);
  for (Id first = 0, end = 0; first + kShortestPiece <= all.length; first = end + kWindow) {
    for (end = first; end < all.length; end += kWindow) {
      const Floats window = actual.subspan(end, std::min(kWindow, all.length - end));
      if (expected.misfit(window, lane, all.from + end).score() > kLineSlack) break;
    }
    const Id length = std::min(end, all.length) - first;
    if (length < kShortestPiece) continue;
    const auto is_related = [&](Id start, Id stop) {
      return stop > start &&
             distance(actual.subspan(start, stop - start), expected.lane(lane).subspan(all.from + start)) <= kNear;
    };
    if (is_related(first - std::min(first, kShortestPiece), first) ||
        is_related(first + length, std::min(all.length, first + length + kShortestPiece)))
      continue;
    Prospect piece = measured({all.line, all.start + first, length, all.row, all.from + first});
    piece.is_piece = true;
    if (piece.least_distance() <= kNear) all_.push_back(piece);
  }
}

// The lines of a sheet are all cut alike. Where most fit whole, one that fits in part is wrong in the rest.
void Prospects::drop_stray_pieces() {
  const auto key_of = [&](const Segment& each) {
    return std::pair(ledger_.sheets.lines.line(each.line).sheet, std::int64_t{each.start} - each.from);
  };
  std::map<std::pair<Id, std::int64_t>, std::int64_t> lead;  // of the whole ones, by sheet and shift
  for (const Prospect& each : all_) lead[key_of(each.segment)] += each.is_piece ? -1 : each.is_close() ? 1 : 0;
  std::erase_if(all_, [&](const Prospect& each) { return each.is_piece && lead[key_of(each.segment)] > 0; });
}

// A short line has few windows, so it may be missed, or found by chance. But rows mostly keep their order.
void Prospects::add_by_neighbours() {
  std::set<std::pair<Id, Id>> served;  // a line and a start
  for (const Prospect& each : all_) {
    if (each.is_close()) served.emplace(each.segment.line, each.segment.start);
  }
  for (std::size_t next = 0; next != all_.size();) {  // it grows meanwhile
    const Prospect known = all_[next++];
    const Segment& segment = known.segment;
    const Sheet& sheet = ledger_.sheets.of_line(segment.line);
    for (const Id step : {UINT32_MAX, 1U}) {
      const Id row = segment.row + step;
      const Id line = segment.line + step;
      if (known.is_piece || row >= form_.lines.size() || line - sheet.first_line >= sheet.height) continue;
      const Id original = ledger_.sheets.lines.line(line).original;
      if (known.is_close() && served.emplace(original, segment.start).second)
        add(row, {original, std::int64_t{segment.start} - segment.from}, /*is_forced=*/false);
    }
  }
}

// Among many short lines, a few are alike by chance.
void Prospects::drop_chance_lines() {
  const auto sheet_of = [&](const Prospect& each) { return ledger_.sheets.lines.line(each.segment.line).sheet; };
  std::map<Id, std::size_t> counts;
  for (const Prospect& each : all_) ++counts[sheet_of(each)];
  std::erase_if(all_, [&](const Prospect& each) {
    const Segment& segment = each.segment;
    const std::size_t lines = std::min<std::size_t>(ledger_.sheets[sheet_of(each)].height, form_.lines.size());
    const bool is_chance = segment.length < kShortestPiece && kFewLines * counts[sheet_of(each)] < lines;
    if (is_chance) is_listed_[{segment.row, {segment.line, std::int64_t{segment.start} - segment.from}}] = false;
    return is_chance;
  });
}

// A sheet that has most rows in their own order has the others there too, unless the run lacks their tokens.
void Prospects::add_by_order() {
  const Sheets& sheets = ledger_.sheets;
  std::map<const Sheet*, std::vector<bool>> in_order;
  for (const Prospect& each : all_) {
    const Sheet& sheet = sheets.of_line(each.segment.line);
    if (each.is_close() && sheet.height == form_.lines.size() && each.segment.length == form_.elements.size() &&
        each.segment.length == sheet.width && each.segment.line == sheet.first_line + each.segment.row)
      in_order.try_emplace(&sheet, sheet.height).first->second[each.segment.row] = true;
  }
  for (const auto& [sheet, rows] : in_order) {
    if (static_cast<double>(std::ranges::count(rows, true)) < kMost * sheet->height) continue;
    for (Id row = 0; row < sheet->height; ++row) {
      if (rows[row] || (!form_.tokens.empty() && !ledger_.tokens.contains(form_.tokens[row]))) continue;
      add(row, {sheets.lines.line(sheet->first_line + row).original, 0}, /*is_forced=*/true);
    }
  }
}

// Where some rows of an operator fit, the others pair too, however wrong they are.
void Prospects::add_by_owners() {
  const Sheets& sheets = ledger_.sheets;
  std::map<Id, std::set<std::int64_t>> shifts;  // by name
  std::set<std::tuple<Id, Id, Id>> served;      // a row, a name and a device
  for (const Prospect& each : all_) {
    const Segment& segment = each.segment;
    const std::int64_t shift = std::int64_t{segment.start} - segment.from;
    const Sheet& sheet = sheets.of_line(segment.line);
    if (each.is_piece || each.least_distance() > kNear || !(each.is_close() || sheet.is_quantised)) continue;
    shifts[sheet.name].insert(shift);
    // An operator may leave a line as it is, as a rotation does the first token's.
    for (Id line = segment.line; each.is_close() && line != LineIndex::kNone; line = sheets.lines.line(line).next_copy)
      served.emplace(segment.row, sheets.of_line(line).name, sheets.of_line(line).device);
  }
  for (Id row = 0; row < form_.lines.size() && !shifts.empty(); ++row) {
    for (const Owner& owner : ledger_.owners.of({value_.batch.call, form_.lines.size(), form_.token_stride}, row)) {
      for (const auto& [name, known] : shifts) {
        const Sheet* sheet = sheets.find(owner.place, name);
        if (sheet == nullptr || sheet->group != owner.group || served.contains({row, name, sheet->device})) continue;
        // A line may hold several heads, or one device's shard. Then it matters where its own row lies.
        const bool is_placed =
            owner.width == sheet->width && (known.size() > 1 || sheet->width < form_.elements.size());
        for (const std::int64_t shift : is_placed ? std::set{owner.shift} : known) {
          const LineIndex::Hit hit{sheets.lines.line(sheet->first_line + owner.line).original, shift};
          add(row, hit, /*is_forced=*/true);
          if (!form_.is_padding(row)) due_.push_back({sheets.lines.line(sheet->first_line).sheet, row});
        }
      }
    }
  }
}

void Prospects::add_short_sheets() {
  const Sheets& sheets = ledger_.sheets;
  const auto is_paired = [&](Id parent) { return ledger_.is_sound(sheets[parent]); };
  expectations_.resize(form_.lines.size());
  for (const Sheet& sheet : sheets.all) {
    if (sheet.width != form_.elements.size()) continue;
    const std::vector<Id> before = ledger_.stretch_to(sheets.lines.line(sheet.first_line).sheet, kLongestStretch);
    if (std::ranges::any_of(before, [&](Id each) { return std::ranges::any_of(sheets[each].parents, is_paired); }))
      add(0, {sheets.lines.line(sheet.first_line).original, 0}, /*is_forced=*/false);
  }
}

}  // namespace datadump::analysis::following
