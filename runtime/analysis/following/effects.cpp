#include "runtime/analysis/following/effects.hpp"

namespace datadump::analysis::following {
namespace {

// What the run has in the place of a match; or, if it `is_error`, how far that is from the reference's.
Part part_of(const Ledger& ledger, const Match& match, bool is_error) {
  Part part{match.value, {}, {}};
  for (const Segment& segment : match.segments) {
    for (std::size_t i = segment.from; const float actual : ledger.values_of(segment)) {
      part.offsets.push_back(match.form->lines[segment.row] + match.form->elements[i++]);
      const std::size_t at = part.numbers.size();
      part.numbers.push_back(!is_error ? actual : match.is_beyond_noise[at] ? actual - match.expected[at] : 0);
    }
  }
  return part;
}

}  // namespace

Effects::Effects(Ledger& ledger, const Replay& replay) : ledger_(ledger), replay_(replay) {}

void Effects::weigh(Match::Kind kind, Id value) {
  if (!exact_) {
    std::vector<float> actual;
    for (const Match& match : ledger_.matches) {
      if (!ledger_.values[match.value].is_result) continue;
      std::ranges::copy(wanted_.emplace_back(part_of(ledger_, match, /*is_error=*/false)).numbers,
                        std::back_inserter(actual));
    }
    for (const auto& [number, form] : ledger_.lost)
      form.for_each(
          [&, &part = wanted_.emplace_back(Part{number, {}, {}})](std::int64_t at) { part.offsets.push_back(at); });
    exact_ = wanted_.empty() ? std::vector<float>() : replay_.results(wanted_, {});
    if (!exact_->empty() && ledger_.lost.empty()) ledger_.final_error = error_of(actual);
  }
  std::vector<Match*> matches;
  std::vector<Part> errors;
  for (Match& match : ledger_.matches) {
    if (match.kind != kind || match.windows == 0 || ledger_.values[match.value].name != ledger_.values[value].name)
      continue;
    matches.push_back(&match);
    if (ledger_.sheets[match.sheet].is_view) continue;  // its parent has the same error
    errors.push_back(part_of(ledger_, match, /*is_error=*/true));
  }
  const double effect = exact_->empty() || errors.empty() ? HUGE_VAL : error_of(replay_.results(wanted_, errors));
  for (Match* each : matches) each->effect = effect;
}

double Effects::error_of(Floats results) const {
  double error = 0, size = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const double exact = (*exact_)[i];
    if (std::isfinite(exact) && exact > kCertainMask) error += std::pow(results[i] - exact, 2), size += exact * exact;
  }
  return std::isfinite(error) ? std::sqrt(error / std::max(size, 1e-300)) : HUGE_VAL;
}

}  // namespace datadump::analysis::following
