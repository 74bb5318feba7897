#include "runtime/analysis/following/matching.hpp"

#include "runtime/analysis/following/prospects.hpp"
#include "runtime/analysis/measure/types.hpp"

namespace datadump::analysis::following {
namespace {

using Chosen = std::vector<const Prospect*>;

// One value in one form.
class Matcher {
 public:
  Matcher(Ledger& ledger, Id number, const Lanes& lanes, std::shared_ptr<const Form> form, const Prospects& prospects)
      : ledger_(ledger),
        sheets_(ledger.sheets),
        number_(number),
        lanes_(lanes),
        form_(std::move(form)),
        prospects_(prospects),
        rows_{lanes.batch.call, form_->lines.size()} {}

  void run(Jitter* jitter) {
    std::map<Id, Chosen> by_sheet;
    for (const Prospect& each : prospects_.all()) {
      if (!is_another_tokens(each.segment)) by_sheet[sheet_of(each)].push_back(&each);
    }
    Chosen doubtful;
    for (auto& [sheet, rest] : by_sheet) {
      add_match(Match::sound, sheet, take_fitting(rest, kOwn));
      add_match(Match::followed, sheet, take_fitting(rest, kLed));
      std::ranges::copy(rest, std::back_inserter(doubtful));
    }
    note_owners();
    accuse(std::move(doubtful));
    test_accusations();
    hand_over(jitter);
    // No lane takes these, so nothing confirms them. They stand only in a result.
    for (auto& [sheet, chosen] : faint_) {
      const Match::Kind kind = kind_beside_the_rest(sheet, chosen);
      add_match(kind, sheet, std::move(chosen));
    }
  }

 private:
  struct Taken {
    const Prospect* prospect;
    Match::Kind kind;
    bool is_in_usual_place;  // as its row was in the last value, where heads that are alike could be told apart
  };

  [[nodiscard]] Id sheet_of(const Prospect& prospect) const { return sheets_.lines.line(prospect.segment.line).sheet; }

  [[nodiscard]] Rows rows_of_tokens() const {
    return {lanes_.batch.call, static_cast<std::size_t>(lanes_.batch.sequences * lanes_.batch.length)};
  }
  // Among those.
  [[nodiscard]] Id token_row_of(const Segment& segment) const {
    const Token& token = form_->tokens[segment.row];
    return static_cast<Id>(token.sequence * lanes_.batch.length + token.position - lanes_.batch.first_position);
  }

  // A head may give nearly the same for every token, and the best fit is then not the right one.
  [[nodiscard]] bool is_another_tokens(const Segment& segment) const {
    if (form_->tokens.empty() || rows_ == rows_of_tokens() ||
        !ledger_.owners.knows(owner_of(segment.line).group, rows_of_tokens()))
      return false;
    const auto owners = ledger_.owners.of(rows_of_tokens(), token_row_of(segment));
    for (Id line = segment.line; line != LineIndex::kNone; line = sheets_.lines.line(line).next_copy) {
      if (std::ranges::count(owners, owner_of(line)) > 0) return false;
    }
    return !owners.empty();
  }

  [[nodiscard]] const Match* accusation_of(const Segment& segment) const {
    for (const Id match : ledger_.windows_of(segment)) {
      if (match != LineIndex::kNone && ledger_.matches[match].kind == Match::accused) return &ledger_.matches[match];
    }
    return nullptr;
  }

  // One line scatters more than a sheet. So it has some slack, if the best ones for the sheet fit together.
  Chosen take_fitting(Chosen& rest, Lane lane) const {
    // The led lane has an accused value from the run itself, and so cannot clear it.
    const auto may_fit = [&](const Prospect* each) {
      return each->score(lane) <= kLineSlack && (lane == kOwn || accusation_of(each->segment) == nullptr);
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

  // The lane that an error is measured against.
  [[nodiscard]] Lane lane_for(const Prospect& prospect, Match::Kind kind) const {
    const bool is_led = kind != Match::sound && prospect.score(kLed) < prospect.score(kOwn);
    return is_led && accusation_of(prospect.segment) == nullptr ? kLed : kOwn;
  }

  void add_match(Match::Kind kind, Id sheet, Chosen chosen) {
    if (chosen.empty()) return;
    std::ranges::sort(chosen, {}, [](const Prospect* each) {
      return std::tuple(each->segment.line, each->segment.start, each->segment.row);
    });
    Match match{kind, sheet, number_, form_};
    for (const Prospect* each : chosen) {
      const Lane lane = lane_for(*each, kind);
      const Segment& segment = each->segment;
      Segment& added = match.segments.emplace_back(segment);
      added.score = static_cast<float>(each->score(lane));
      added.distance = static_cast<float>(each->distances[kOwn]);
      match.misfit.merge(each->misfits[lane]);
      const Floats expected = prospects_.expectation(segment.row).lane(lane).subspan(segment.from, segment.length);
      match.expected.insert(match.expected.end(), expected.begin(), expected.end());
      for (Id first = 0; kind == Match::accused && first < segment.length; first += kWindow) {
        const Floats window = ledger_.values_of(segment).subspan(first, std::min(kWindow, segment.length - first));
        const Misfit own = prospects_.expectation(segment.row).misfit(window, lane, segment.from + first);
        match.is_beyond_noise.insert(match.is_beyond_noise.end(), window.size(),
                                     own.sum > kMeanMisfit * static_cast<double>(own.count));
      }
    }
    const auto number = static_cast<Id>(ledger_.matches.size());
    Match& added = ledger_.matches.emplace_back(std::move(match));
    ledger_.values[number_].matches.push_back(number);
    claim_windows(number);
    if (added.windows > 0) added.judgement = judgement_of(added);
    if (kind == Match::accused && is_lossy(added)) added.kind = kind = Match::lossy;
    if (kind == Match::sound || kind == Match::followed) added.expected = std::vector<float>();
    for (const Prospect* each : chosen) {
      const Segment& segment = each->segment;
      const auto is_usual = [&](const Owner& owner) {
        return owner == owner_of(segment.line) && owner.shift == std::int64_t{segment.start} - segment.from;
      };
      taken_.push_back({each, kind, std::ranges::any_of(ledger_.owners.of(rows_, segment.row), is_usual)});
    }
  }

  void claim_windows(Id number) {
    Match& match = ledger_.matches[number];
    for (const Segment& segment : match.segments) {
      for (Id& best : ledger_.windows_of(segment)) {
        if (best == number || (best != LineIndex::kNone && ledger_.matches[best].kind != Match::accused)) continue;
        best != LineIndex::kNone ? --ledger_.matches[best].windows : ++ledger_.paired_windows;
        best = number;
        ++match.windows;
      }
    }
  }

  [[nodiscard]] Judgement judgement_of(const Match& match) const {
    const auto [actual, expected] = as_tensors(ledger_, match, match.expected);
    const store::Dump* dump = sheets_[match.sheet].operand.dump;
    const Criteria criteria{.relative =
                                match.kind == Match::accused ? kRerunPeakLimit * rounding_unit(sheets_.coarsest) : 1};
    return judge({{dump, &actual}, {dump, &expected}}, precision_of(sheets_.coarsest), criteria);
  }

  [[nodiscard]] bool is_lossy(const Match& match) const {
    const auto& error = match.judgement.deviation;
    const bool is_few =
        2 * match.misfit.count < std::uint64_t{sheets_[match.sheet].height} * sheets_[match.sheet].width;
    return error && error->error() <= (is_few ? 2 : 1) * kLargestLoss &&
           std::ranges::any_of(ledger_.stretch_to(match.sheet, kLongestStretch),
                               [&](Id each) { return sheets_[each].is_quantised; });
  }

  [[nodiscard]] Owner owner_of(Id line) const {
    const Sheet& sheet = sheets_.of_line(line);
    return {sheet.group, line - sheet.first_line, sheet.place()};
  }

  void add_owners(const Segment& segment) {
    for (Id line = segment.line; line != LineIndex::kNone; line = sheets_.lines.line(line).next_copy) {
      Owner owner = owner_of(line);
      owner.width = sheets_.of_line(line).width;
      owner.shift = std::int64_t{segment.start} - segment.from;
      ledger_.owners.add(rows_, segment.row, owner, sheets_.lines.line(line).sheet);
    }
    if (!form_->tokens.empty()) ledger_.tokens.try_emplace(form_->tokens[segment.row], owner_of(segment.line));
  }

  // An owner whose line of the same operator does not fit, while another's does, only had the same token.
  void drop_outdone_owners(Rows rows, Id row, const std::set<Id>& fitting) {
    const auto known = ledger_.owners.of(rows, row);
    for (const Owner& owner : std::vector(known.begin(), known.end())) {
      const auto is_outdone_by = [&](Id line) {
        const Sheet* own = sheets_.find(owner.place, sheets_.of_line(line).name);
        return own != nullptr && own->group == owner.group && own->device == sheets_.of_line(line).device &&
               !fitting.contains(sheets_.lines.line(own->first_line + owner.line).original);
      };
      if (std::ranges::any_of(fitting, is_outdone_by)) ledger_.owners.drop(rows, row, owner);
    }
  }

  void note_owners() {
    std::map<Id, std::set<Id>> by_row, by_token;
    for (const Taken& each : taken_) {
      const Segment& segment = each.prospect->segment;
      by_row[segment.row].insert(segment.line);
      if (!form_->tokens.empty() && rows_ != rows_of_tokens()) by_token[token_row_of(segment)].insert(segment.line);
    }
    for (const auto& [row, fitting] : by_row) drop_outdone_owners(rows_, row, fitting);
    for (const auto& [row, fitting] : by_token) drop_outdone_owners(rows_of_tokens(), row, fitting);
    std::ranges::stable_sort(taken_, {}, &Taken::is_in_usual_place);
    for (const Taken& each : taken_) {
      if (!each.prospect->is_forced) add_owners(each.prospect->segment);
    }
  }

  // The values of different tokens and requests may be alike, so likeness alone accuses nothing.
  [[nodiscard]] bool is_in_place(const Prospect& prospect) const {
    const Owners& owners = ledger_.owners;
    const Owner own = owner_of(prospect.segment.line);
    if (prospect.is_forced) return true;
    if (owners.knows(own.group, rows_)) return std::ranges::count(owners.of(rows_, prospect.segment.row), own) > 0;
    return owners.knows(own.group) ? owners.is_ours(own.group, own.line)
                                   : owners.has_any(own.place) || owners.is_empty();
  }

  void accuse(Chosen doubtful) {
    // By device, row and window of the value: whether it has a partner.
    std::map<std::pair<Id, Id>, std::vector<bool>> served;
    const auto serve = [&](const Prospect& prospect) {
      const Segment& segment = prospect.segment;
      std::vector<bool>& row = served[{sheets_[sheet_of(prospect)].device, segment.row}];
      row.resize(windows_in(form_->elements.size()));
      const auto first = row.begin() + segment.from / kWindow;
      const auto open = static_cast<Id>(std::count(first, first + windows_in(segment.length), false));
      std::fill_n(first, windows_in(segment.length), true);
      return open;
    };
    if (doubtful.empty()) return;
    for (const Taken& each : taken_) serve(*each.prospect);

    std::ranges::stable_sort(doubtful, {}, [&](const Prospect* each) {
      return std::pair(sheets_[sheet_of(*each)].is_view, each->least_distance());
    });
    std::map<std::pair<Id, Id>, double> used;  // a line serves again only for the same token
    std::map<Id, Chosen> by_sheet;
    for (const Prospect* each : doubtful) {
      const Segment& segment = each->segment;
      const auto is_open = [&](Id match) {
        return match == LineIndex::kNone || ledger_.matches[match].kind == Match::accused;
      };
      const auto first_use = used.find({segment.line, segment.start});
      if (each->is_piece || !is_in_place(*each) || std::ranges::none_of(ledger_.windows_of(segment), is_open) ||
          (first_use != used.end() && each->least_distance() > kNearer * first_use->second) || serve(*each) == 0)
        continue;
      used.try_emplace({segment.line, segment.start}, each->least_distance());
      by_sheet[sheet_of(*each)].push_back(each);
    }
    for (auto& [sheet, chosen] : by_sheet) {
      const bool is_faint = may_be_chance(sheets_[sheet], chosen);
      leave_to_nearer_values(chosen);
      if (is_faint) {
        faint_.emplace_back(sheet, std::move(chosen));
        continue;
      }
      for (const Prospect* each : chosen) {
        if (!each->is_forced) add_owners(each->segment);
      }
      const Match::Kind kind = kind_beside_the_rest(sheet, chosen);
      add_match(kind, sheet, std::move(chosen));
    }
  }

  // Short lines are often alike, and one that runs along the tokens may go on with another request's. If a few are
  // wrong and that matters, it shows further on.
  [[nodiscard]] bool may_be_chance(const Sheet& sheet, const Chosen& chosen) const {
    constexpr std::size_t kFewLines = 8;  // or one in so many
    const bool runs_along_tokens =
        std::cmp_equal(form_->elements.size(), lanes_.batch.length) && sheet.width != form_->elements.size();
    if (sheet.is_short() || runs_along_tokens) return true;
    if (chosen[0]->segment.length >= kShortestPiece) return false;
    std::set<Id> paired;
    for (const Taken& each : taken_) {
      if (&sheets_.of_line(each.prospect->segment.line) == &sheet) paired.insert(each.prospect->segment.line);
    }
    if (kFewLines * chosen.size() >= sheet.height &&
        paired.size() + chosen.size() + sheet.height / kFewLines >= sheet.height && chosen.size() >= kFewLines)
      return false;
    std::size_t ours = 0;
    for (Id line = 0; line < sheet.height; ++line) ours += ledger_.owners.is_ours(sheet.group, line);
    const bool is_of_tokens =
        form_->tokens.size() == static_cast<std::size_t>(lanes_.batch.sequences * lanes_.batch.length);
    return 2 * chosen.size() <= (is_of_tokens && ours > 0 ? ours : sheet.height);
  }

  // Three twins may all be quiet in one line of many. So a few lines are no fault if the sheet fits with them.
  [[nodiscard]] Match::Kind kind_beside_the_rest(Id sheet, const Chosen& chosen) const {
    for (const Id number : ledger_.values[number_].matches) {
      const Match& rest = ledger_.matches[number];
      if (rest.sheet != sheet || rest.form != form_) continue;
      Misfit together = rest.misfit;
      for (const Prospect* each : chosen) together.merge(each->misfits[lane_for(*each, rest.kind)]);
      if (together.score() <= 1) return rest.kind;
    }
    return Match::accused;
  }

  // A tensor is like the values that lead up to its own, and those that follow. The nearest has the accusation.
  void leave_to_nearer_values(Chosen& chosen) const {
    double now = 0, before = 0;
    for (const Prospect* each : chosen) {
      const Match* earlier = accusation_of(each->segment);
      if (earlier == nullptr) continue;
      const auto same = std::ranges::lower_bound(earlier->segments, each->segment.line, {}, &Segment::line);
      now += each->distances[kOwn];
      before += same->distance;
    }
    if (now * kNearer >= before)
      std::erase_if(chosen, [&](const Prospect* each) { return accusation_of(each->segment) != nullptr; });
  }

  // Two values may be alike and yet not the same quantity, as when queries are scaled early. So see which lane the run
  // goes on with: `along` over `apart` is 1 for the led one, and 0 for the other.
  void test_accusations() {
    struct Evidence {
      double along = 0, apart = 0;
      bool fits_own_lane = true;
      Misfit led = {};
      std::set<Id> rows;
    };
    std::vector<Id>& pending = ledger_.values[number_].pending;
    std::map<std::optional<std::uint64_t>, Evidence> steps;
    for (const auto& [prospect, kind, is_in_usual_place] : taken_) {
      const Segment& segment = prospect->segment;
      const Expectation& expected = prospects_.expectation(segment.row);
      if (kind == Match::accused || !expected.has_parted || is_retried(*prospect, pending)) continue;
      // What an earlier value has explained fits either lane only by chance.
      if (ledger_.matches[ledger_.windows_of(segment).back()].value != number_) continue;
      Evidence& evidence = steps[sheets_[sheet_of(*prospect)].place()->step];
      evidence.fits_own_lane &= kind == Match::sound;
      evidence.led.merge(prospect->misfits[kLed]);
      evidence.rows.insert(owner_of(segment.line).line);
      for (std::size_t i = segment.from; const float actual : ledger_.values_of(segment)) {
        const double led = (double{expected.led[i]} - expected.own[i]) / expected.noise[i];
        const double run = (double{actual} - expected.own[i]) / expected.noise[i];
        const bool is_broken = !std::isfinite(expected.led[i]) && std::isfinite(expected.own[i]);
        if (is_broken) evidence.apart += kCertainScore, evidence.along += std::isfinite(actual) ? 0 : kCertainScore;
        if (std::isfinite(led * run) && !are_masks(actual, expected.own[i]))
          evidence.apart += led * led, evidence.along += led * run;
        ++i;
      }
    }
    // A younger accusation that is still open may be what parts the lanes.
    std::set<std::optional<std::uint64_t>> open_steps;
    for (std::size_t i = pending.size(); i-- > 0;) {
      Match& accusation = ledger_.matches[pending[i]];
      const auto step = sheets_[accusation.sheet].place()->step;
      const bool was_open = !accusation.is_confirmed;
      const bool may_revoke = !open_steps.contains(step);
      if (was_open) open_steps.insert(step);
      const auto found = steps.find(step);
      if (found == steps.end() || found->second.apart < kLeastEvidence) continue;
      const double share = found->second.along / found->second.apart;
      const bool is_undone =
          found->second.fits_own_lane &&
          (was_open ? share < 0.5 : may_revoke && share < 0.25 && found->second.led.score() > kLineSlack) &&
          2 * found->second.rows.size() >= tokens_in(accusation);
      if (is_undone || (was_open && share >= 0.5)) accusation.is_confirmed = !is_undone;
    }
    std::erase_if(pending, [&](Id each) { return ledger_.matches[each].windows == 0; });
    for (const Id number : ledger_.values[number_].matches) {
      if (ledger_.matches[number].kind == Match::accused) pending.push_back(number);
    }
  }

  [[nodiscard]] static std::size_t tokens_in(const Match& match) {
    std::set<Id> lines;
    std::set<Token> tokens;
    for (const Segment& each : match.segments) {
      lines.insert(each.line);
      if (!match.form->tokens.empty()) tokens.insert(match.form->tokens[each.row]);
    }
    return tokens.empty() ? lines.size() : tokens.size();
  }

  // Whether its sheet is one that the led lane has taken already, and so is no witness.
  [[nodiscard]] bool is_retried(const Prospect& prospect, std::span<const Id> pending) const {
    return std::ranges::any_of(pending, [&](Id each) { return ledger_.matches[each].sheet == sheet_of(prospect); });
  }

  // The best comes last. The led lane prefers what only it explains, since another device may have made no fault.
  void hand_over(Jitter* jitter) {
    std::ranges::stable_sort(taken_, {}, [](const Taken& each) {
      return std::tuple(each.kind, each.is_in_usual_place,
                        -each.prospect->score(each.kind == Match::sound ? kOwn : kLed));
    });
    for (const auto& [prospect, kind, is_in_usual_place] : taken_) {
      const Segment& segment = prospect->segment;
      for (std::size_t i = segment.from; const float actual : ledger_.values_of(segment)) {
        const std::int64_t at = form_->lines[segment.row] + form_->elements[i++];
        const float before = lanes_.lane(kOwn)[at];
        if (are_masks(actual, before)) continue;
        lanes_.lane(kLed)[at] = actual;
        if (kind != Match::sound && kind != Match::lossy) continue;
        lanes_.lane(kOwn)[at] = actual;
        for (std::size_t twin = kTwin; twin < kLanes; ++twin)
          lanes_.lane(twin)[at] = jitter != nullptr ? (*jitter)(actual) : actual;
      }
    }
  }

  Ledger& ledger_;
  const Sheets& sheets_;
  const Id number_;
  const Lanes& lanes_;
  const std::shared_ptr<const Form> form_;
  const Prospects& prospects_;
  const Rows rows_;
  std::vector<Taken> taken_;
  std::vector<std::pair<Id, Chosen>> faint_;  // by sheet
};

}  // namespace

void match_value(Ledger& ledger, Id number, const Lanes& lanes, Jitter* jitter) {
  for (bool is_first = true; const std::size_t axis : Form::axes_of(lanes.shape)) {
    const auto form = std::make_shared<const Form>(lanes, axis);
    const Prospects prospects(ledger, lanes, *form, std::exchange(is_first, false));
    if (!prospects.all().empty()) Matcher(ledger, number, lanes, form, prospects).run(jitter);
    const auto is_sound = [&](Id match) { return ledger.matches[match].kind != Match::accused; };
    if (std::ranges::any_of(ledger.values[number].matches, is_sound)) return;
  }
}

void match_short_result(Ledger& ledger, Id number, const Lanes& lanes) {
  const auto form = std::make_shared<const Form>(lanes, Form::axes_of(lanes.shape)[0]);
  Prospects prospects(ledger, lanes, *form, /*is_thorough=*/false);
  prospects.add_short_sheets();
  Matcher(ledger, number, lanes, form, prospects).run(nullptr);
}

store::Tensor tensor_in_memory(Floats values, Shape shape) {
  static const auto kLabel = std::make_shared<const std::string>("the reference");
  const Bytes bytes = std::as_bytes(values);
  return {.data_type = DataType::float32,
          .geometry = {.shape = std::move(shape)},
          .size = bytes.size(),
          .storage = {.file = kLabel, .memory = std::make_shared<const Buffer>(bytes.begin(), bytes.end())}};
}

std::array<store::Tensor, 2> as_tensors(const Ledger& ledger, const Match& match, Floats expected) {
  std::vector<float> actual;
  actual.reserve(expected.size());
  for (const Segment& each : match.segments) std::ranges::copy(ledger.values_of(each), std::back_inserter(actual));
  const auto count = static_cast<std::int64_t>(actual.size());
  const std::int64_t width = match.segments[0].length;
  const bool has_rows = std::ranges::all_of(match.segments, [&](const Segment& each) { return each.length == width; });
  const Shape shape = has_rows ? Shape{count / width, width} : Shape{count};
  return {tensor_in_memory(actual, shape), tensor_in_memory(expected, shape)};
}

}  // namespace datadump::analysis::following
