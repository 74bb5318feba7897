#include "runtime/analysis/following/confirming.hpp"

namespace datadump::analysis::following {
namespace {

std::size_t tokens_in(const Match& match) {
  std::set<Id> lines;
  std::set<Token> tokens;
  for (const Segment& each : match.segments) {
    lines.insert(each.line);
    if (!match.form->tokens.empty()) tokens.insert(match.form->tokens[each.row]);
  }
  return tokens.empty() ? lines.size() : tokens.size();
}

// Whether the led lane has taken its sheet already, or the one that it is a view of. Then it is no witness.
bool is_retried(const Attempt& attempt, const Prospect& prospect, std::span<const Id> pending) {
  const Id own = attempt.sheet_of(prospect);
  const Sheet& sheet = attempt.sheets[own];
  return std::ranges::any_of(pending, [&](Id each) {
    const Id accused = attempt.ledger.matches[each].sheet;
    return accused == own || (sheet.is_view && std::ranges::count(sheet.parents, accused) > 0);
  });
}

// One token is little evidence. If the operator is as far off in steps with more, and those were false pairs, so is
// this.
bool is_undone_elsewhere(const Ledger& ledger, const Match& accusation) {
  constexpr double kAsFar = 0.1;
  std::size_t undone = 0, standing = 0;
  for (const Id number : ledger.values[accusation.value].matches) {
    const Match& other = ledger.matches[number];
    const auto &own = accusation.judgement.deviation, &theirs = other.judgement.deviation;
    if (other.kind == Match::accused && ledger.sheets[other.sheet].name == ledger.sheets[accusation.sheet].name &&
        own && theirs && std::abs(own->rms - theirs->rms) <= kAsFar * own->rms)
      (other.is_confirmed == false ? undone : standing) += other.windows;
  }
  return undone > standing;
}

}  // namespace

void test_accusations(Attempt& attempt) {
  // `along` over `apart` is 1 if the run goes on with the led lane, and 0 if with the other.
  struct Evidence {
    double along = 0, apart = 0;
    bool fits_own_lane = true;
    Misfit led = {};
    std::set<Id> rows;
  };
  std::vector<Id>& pending = attempt.ledger.values[attempt.value].pending;
  std::map<std::optional<std::uint64_t>, Evidence> steps;
  for (const auto& [prospect, kind, is_in_usual_place, is_fresh] : attempt.taken) {
    const Segment& segment = prospect->segment;
    const Expectation& expected = attempt.prospects.expectation(segment.row);
    if (kind == Match::accused || !expected.has_parted || is_retried(attempt, *prospect, pending)) continue;
    // What an earlier value has explained fits either lane only by chance.
    if (attempt.ledger.matches[attempt.ledger.windows_of(segment).back()].value != attempt.value) continue;
    Evidence& evidence = steps[attempt.sheets[attempt.sheet_of(*prospect)].place()->step];
    evidence.fits_own_lane &= kind == Match::sound;
    evidence.led.merge(prospect->misfits[kLed]);
    evidence.rows.insert(attempt.owner_of(segment.line).line);
    for (std::size_t i = segment.from; const float actual : attempt.ledger.values_of(segment)) {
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
    Match& accusation = attempt.ledger.matches[pending[i]];
    const auto step = attempt.sheets[accusation.sheet].place()->step;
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
  for (const Id each : steps.empty() ? std::span<const Id>() : pending) {
    Match& accusation = attempt.ledger.matches[each];
    if (accusation.is_confirmed == true && is_undone_elsewhere(attempt.ledger, accusation))
      accusation.is_confirmed = false;
  }
  std::erase_if(pending, [&](Id each) { return attempt.ledger.matches[each].windows == 0; });
  for (const Id number : attempt.ledger.values[attempt.value].matches) {
    if (attempt.ledger.matches[number].kind == Match::accused) pending.push_back(number);
  }
}

}  // namespace datadump::analysis::following
