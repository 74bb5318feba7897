#include "runtime/analysis/following/choices.hpp"

namespace datadump::analysis::following {
namespace {

// Empty if it makes none soon after that sheet.
std::vector<float> choices_after(const Sheets& sheets, Id number, std::size_t count) {
  const Sheet& sheet = sheets[number];
  const auto first = std::ranges::upper_bound(sheets.indices, number, {}, &Sheets::Indices::next_sheet);
  for (const auto& [operand, next_sheet] : std::span(first, sheets.indices.end())) {
    if (next_sheet > number + kLongestStretch) break;
    if (operand.dump->place != sheet.place() || element_count(operand.tensor->geometry.shape) != sheet.height * count)
      continue;
    if (auto values = read_floats(*operand.tensor)) return std::move(*values);
  }
  return {};
}

}  // namespace

std::vector<std::int64_t> choices_from(const Ledger& ledger, Id value, std::size_t rows, std::size_t count) {
  const auto is_of_rows = [&](Id each) { return ledger.matches[each].form->lines.size() == rows; };
  for (std::size_t steps = 0; steps < kLongestStretch && ledger.values[value].matches.empty(); ++steps) {
    if (!ledger.values[value].parents.empty()) value = std::ranges::max(ledger.values[value].parents);
  }
  std::vector<std::int64_t> choices(rows * count, -1);
  for (const Id number : ledger.values[value].matches) {
    const Match& match = ledger.matches[number];
    const std::vector<float> all =
        is_of_rows(number) ? choices_after(ledger.sheets, match.sheet, count) : std::vector<float>();
    for (const Segment& each : std::span(match.segments).first(all.empty() ? 0 : match.segments.size())) {
      const Id line = each.line - ledger.sheets[match.sheet].first_line;
      std::ranges::transform(std::span(all).subspan(line * count, count), &choices[each.row * count],
                             [](float index) { return static_cast<std::int64_t>(index); });
    }
  }
  return choices;
}

}  // namespace datadump::analysis::following
