#include "runtime/analysis/following/attempt.hpp"

namespace datadump::analysis::following {
namespace {

void claim_windows(Attempt& attempt, Id number) {
  Match& match = attempt.ledger.matches[number];
  for (const Segment& segment : match.segments) {
    for (Id& best : attempt.ledger.windows_of(segment)) {
      if (best == number || (best != LineIndex::kNone && attempt.ledger.matches[best].kind != Match::accused)) continue;
      best != LineIndex::kNone ? --attempt.ledger.matches[best].windows : ++attempt.ledger.paired_windows;
      best = number;
      ++match.windows;
    }
  }
}

Judgement judgement_of(const Attempt& attempt, const Match& match) {
  const auto [actual, expected] = as_tensors(attempt.ledger, match, match.expected);
  const store::Dump* dump = attempt.sheets[match.sheet].operand.dump;
  const Criteria criteria{
      .relative = match.kind == Match::accused ? kRerunPeakLimit * rounding_unit(attempt.sheets.coarsest) : 1};
  return judge({{dump, &actual}, {dump, &expected}}, precision_of(attempt.sheets.coarsest), criteria);
}

bool is_lossy(const Attempt& attempt, const Match& match) {
  const auto& error = match.judgement.deviation;
  const bool is_few =
      2 * match.misfit.count < std::uint64_t{attempt.sheets[match.sheet].height} * attempt.sheets[match.sheet].width;
  return error && error->error() <= (is_few ? 2 : 1) * kLargestLoss &&
         std::ranges::any_of(attempt.ledger.stretch_to(match.sheet, kLongestStretch),
                             [&](Id each) { return attempt.sheets[each].is_quantised; });
}

}  // namespace

Owner Attempt::owner_of(Id line) const {
  const Sheet& sheet = sheets.of_line(line);
  return {sheet.group, line - sheet.first_line, sheet.place()};
}

const std::set<std::optional<std::uint64_t>>& Attempt::steps_of_call() const {
  if (known_steps) return *known_steps;
  known_steps.emplace();
  for (Id row = 0; row < rows_of_tokens().height; ++row) {
    for (const Owner& each : owners.of(rows_of_tokens(), row)) {
      if (!each.is_kept) known_steps->insert(each.place->step);
    }
  }
  return *known_steps;
}

const Match* Attempt::accusation_of(const Segment& segment) const {
  for (const Id match : ledger.windows_of(segment)) {
    if (match != LineIndex::kNone && ledger.matches[match].kind == Match::accused) return &ledger.matches[match];
  }
  return nullptr;
}

Lane Attempt::lane_for(const Prospect& prospect, Match::Kind kind) const {
  const bool is_led = kind != Match::sound && prospect.score(kLed) < prospect.score(kOwn);
  return is_led && accusation_of(prospect.segment) == nullptr ? kLed : kOwn;
}

void Attempt::add_match(Match::Kind kind, Id sheet, Chosen chosen) {
  if (chosen.empty()) return;
  std::ranges::sort(chosen, {}, [](const Prospect* each) {
    return std::tuple(each->segment.line, each->segment.start, each->segment.row);
  });
  Match match{kind, sheet, value, form};
  for (const Prospect* each : chosen) {
    const Lane lane = lane_for(*each, kind);
    const Segment& segment = each->segment;
    Segment& added = match.segments.emplace_back(segment);
    added.score = static_cast<float>(each->score(lane));
    added.distance = static_cast<float>(each->distances[kOwn]);
    match.misfit.merge(each->misfits[lane]);
    const Floats expected = prospects.expectation(segment.row).lane(lane).subspan(segment.from, segment.length);
    match.expected.insert(match.expected.end(), expected.begin(), expected.end());
    for (Id first = 0; kind == Match::accused && first < segment.length; first += kWindow) {
      const Floats window = ledger.values_of(segment).subspan(first, std::min(kWindow, segment.length - first));
      const Misfit own = prospects.expectation(segment.row).misfit(window, lane, segment.from + first);
      match.is_beyond_noise.insert(match.is_beyond_noise.end(), window.size(),
                                   own.sum > kMeanMisfit * static_cast<double>(own.count));
    }
  }
  const auto number = static_cast<Id>(ledger.matches.size());
  Match& added = ledger.matches.emplace_back(std::move(match));
  ledger.values[value].matches.push_back(number);
  claim_windows(*this, number);
  if (added.windows > 0) added.judgement = judgement_of(*this, added);
  if (kind == Match::accused && is_lossy(*this, added)) added.kind = kind = Match::lossy;
  if (kind == Match::sound || kind == Match::followed) added.expected = std::vector<float>();
  for (const Prospect* each : chosen) {
    const Segment& segment = each->segment;
    const auto is_usual = [&](const Owner& owner) {
      return owner == owner_of(segment.line) && owner.shift == std::int64_t{segment.start} - segment.from;
    };
    taken.push_back({each, kind, std::ranges::any_of(owners.of(rows(), segment.row), is_usual), added.windows > 0});
  }
}

std::set<Id> own_sheets(const Attempt& attempt) {
  std::map<Id, std::uint64_t> windows;
  std::set<Id> own;
  for (const Id number : attempt.ledger.values[attempt.value].matches) {
    const Match& match = attempt.ledger.matches[number];
    const Sheet& sheet = attempt.sheets[match.sheet];
    if (2 * (windows[match.sheet] += match.windows) > std::uint64_t{sheet.height} * windows_in(sheet.width))
      own.insert(match.sheet);
  }
  return own;
}

std::array<store::Tensor, 2> as_tensors(const Ledger& ledger, const Match& match, Floats expected) {
  std::vector<float> actual;
  actual.reserve(expected.size());
  for (const Segment& each : match.segments) std::ranges::copy(ledger.values_of(each), std::back_inserter(actual));
  const auto count = static_cast<std::int64_t>(actual.size());
  const std::int64_t width = match.segments[0].length;
  const bool has_rows = std::ranges::all_of(match.segments, [&](const Segment& each) { return each.length == width; });
  const Shape shape = has_rows ? Shape{count / width, width} : Shape{count};
  const auto tensor_of = [&](Floats values) {
    const Bytes bytes = std::as_bytes(values);
    return store::tensor_in_memory(reference_label(), DataType::float32, shape, Buffer(bytes.begin(), bytes.end()));
  };
  return {tensor_of(actual), tensor_of(expected)};
}

}  // namespace datadump::analysis::following
