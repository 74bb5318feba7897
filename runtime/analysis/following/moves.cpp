#include "runtime/analysis/following/moves.hpp"

namespace datadump::analysis::following {

bool is_out_of_order(const Ledger& ledger, const Sheet& sheet) {
  if (sheet.is_view || !sheet.is_move()) return false;
  const Shape shape = store::logical_shape(*sheet.operand.tensor);
  bool is_found = false;
  for (const Value& value : ledger.values) {
    if (value.shape != shape || value.matches.empty()) continue;
    std::set<std::pair<Id, Id>> pairs;  // a line and a row
    std::set<Id> rows;                  // that are more than zeros
    for (const Id match : value.matches) {
      for (const Segment& each : ledger.matches[match].segments) {
        if (!ledger.is_settled(match) || each.length != sheet.width) continue;
        pairs.emplace(each.line, each.row);
        if (!std::ranges::all_of(ledger.values_of(each), std::logical_not())) rows.insert(each.row);
      }
    }
    Id all = 0, somewhere = 0, in_place = 0, blank = 0;
    for (Id row = 0; row < sheet.height; ++row) {
      if (ledger.matches[value.matches[0]].form->is_padding(row)) continue;
      ++all;
      const Id line = ledger.sheets.lines.line(sheet.first_line + row).original;
      const auto first = pairs.lower_bound({line, 0});
      somewhere += first != pairs.end() && first->first == line;
      in_place += pairs.contains({line, row});
      blank += rows.contains(row) && std::ranges::all_of(ledger.sheets.lines.values(line), std::logical_not());
    }
    if (somewhere < kMost * all) continue;
    if (in_place >= kNearlyAll * somewhere && blank == 0) return false;
    is_found = true;
  }
  return is_found;
}

}  // namespace datadump::analysis::following
