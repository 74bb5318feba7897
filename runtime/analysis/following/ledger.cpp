#include "runtime/analysis/following/ledger.hpp"

namespace datadump::analysis::following {

std::span<const Owner> Owners::of(std::size_t height, Id row) const {
  const auto found = rows_.find(height);
  return found != rows_.end() ? std::span<const Owner>(found->second[row]) : std::span<const Owner>();
}

void Owners::add(std::size_t height, Id row, const Owner& owner) {
  std::vector<Owner>& known = rows_.try_emplace(height, height).first->second[row];
  if (std::ranges::find(known, owner) != known.end()) return;
  known.push_back(owner);
  std::vector<std::uint32_t>& lines = owned_[owner.group];
  lines.resize(std::max<std::size_t>(lines.size(), owner.line + 1));
  ++lines[owner.line], ++by_place_[owner.place];
  heights_.emplace(owner.group, height);
}

void Owners::drop(std::size_t height, Id row, const Owner& owner) {
  if (std::erase(rows_.at(height)[row], owner) > 0) --owned_[owner.group][owner.line], --by_place_[owner.place];
}

bool Ledger::is_sound(const Sheet& sheet) const {
  bool has_any = false;
  for (Id line = 0; line < sheet.height; ++line) {
    if (!owners.is_ours(sheet.group, line)) continue;
    const Id first = sheets.lines.original(sheet.first_line + line).first_window;
    const auto own = std::span(windows).subspan(first, windows_in(sheet.width));
    if (!std::ranges::all_of(own, [&](Id match) { return is_settled(match); })) return false;
    has_any = true;
  }
  return has_any;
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
