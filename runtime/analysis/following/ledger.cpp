#include "runtime/analysis/following/ledger.hpp"

namespace datadump::analysis::following {

std::span<const Owner> Owners::of(Rows rows, Id row) const {
  const auto found = rows_.find(rows);
  return found != rows_.end() ? std::span<const Owner>(found->second[row]) : std::span<const Owner>();
}

void Owners::add(Rows rows, Id row, const Owner& owner, Id sheet) {
  std::vector<Owner>& known = rows_.try_emplace(rows, rows.height).first->second[row];
  if (const auto found = std::ranges::find(known, owner); found != known.end()) {
    const bool was_padding = found->is_padding;  // it was counted so
    (*found = owner).is_padding = was_padding;
    return;
  }
  known.push_back(owner);
  if (owner.is_padding) return;
  std::vector<Tenure>& lines = owned_[owner.group];
  lines.resize(std::max<std::size_t>(lines.size(), owner.line + 1));
  Tenure& tenure = lines[owner.line];
  tenure.since = tenure.rows++ == 0 ? sheet : std::min(tenure.since, sheet);
  ++by_place_[owner.place];
  seen_.emplace(owner.group, rows);
}

void Owners::drop(Rows rows, Id row, const Owner& owner) {
  if (std::erase(rows_.at(rows)[row], owner) > 0 && !owner.is_padding)
    --owned_[owner.group][owner.line].rows, --by_place_[owner.place];
}

bool Ledger::is_sound(const Sheet& sheet) const {
  bool has_any = false;
  for (Id line = 0; line < sheet.height; ++line) {
    if (!owners.is_ours(sheet.group, line, sheets.lines.line(sheet.first_line).sheet)) continue;
    const Id first = sheets.lines.original(sheet.first_line + line).first_window;
    const auto own = std::span(windows).subspan(first, windows_in(sheet.width));
    if (!std::ranges::all_of(own, [&](Id match) { return is_settled(match); })) return false;
    has_any = true;
  }
  return has_any && !stale.contains(&sheet);
}

std::vector<Id> Ledger::stretch_to(Id start, std::size_t most) const {
  std::set<Id> seen{start};
  std::vector<Id> stretch{start};
  for (std::size_t i = 0; i < stretch.size() && stretch.size() < most; ++i) {
    for (const Id parent : sheets[stretch[i]].parents) {
      const Sheet& sheet = sheets[parent];
      if (sheet.place()->step != sheets[start].place()->step || !seen.insert(parent).second) continue;
      if (sheet.is_move() || !is_sound(sheet)) stretch.push_back(parent);
    }
  }
  std::ranges::sort(stretch);
  return stretch;
}

}  // namespace datadump::analysis::following
