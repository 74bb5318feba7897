#include "runtime/analysis/following/damage.hpp"

namespace datadump::analysis::following {
namespace {

struct Damage {
  std::uint64_t lines = 0;
  std::uint64_t sound = 0;
  std::uint64_t intact = 0;  // of those, the ones that pair with the same operator as most
  std::uint64_t accused = 0;
  bool has_nan = false;
};

Damage damage_of(const Ledger& ledger, const Sheet& sheet) {
  Damage damage{sheet.height};
  std::map<std::string_view, std::uint64_t> by_operator;
  for (Id line = sheet.first_line; line < sheet.first_line + sheet.height; ++line) {
    const auto windows =
        std::span(ledger.windows).subspan(ledger.sheets.lines.original(line).first_window, windows_in(sheet.width));
    if (std::ranges::all_of(windows, [&](Id match) { return ledger.is_settled(match); })) {
      ++damage.sound;
      damage.intact = std::max(damage.intact, ++by_operator[ledger.values[ledger.matches[windows[0]].value].name]);
    } else {
      damage.accused += windows[0] != LineIndex::kNone;
    }
    damage.has_nan |=
        std::ranges::any_of(ledger.sheets.lines.values(line), [](float each) { return std::isnan(each); });
  }
  return damage;
}

bool has_too(const Damage& earlier, const Damage& known) {
  if (known.has_nan) return earlier.has_nan && 2 * earlier.sound > earlier.lines;
  return known.intact > 0 && known.accused > 0 && earlier.intact * known.lines == known.intact * earlier.lines;
}

}  // namespace

Id source_of_damage(const Ledger& ledger, Id accused) {
  const Sheets& sheets = ledger.sheets;
  const Damage known = damage_of(ledger, sheets[accused]);
  Id source = accused;
  for (Id at = accused;;) {
    const auto parent = std::ranges::find_if(sheets[at].parents, [&](Id each) {
      const Sheet& sheet = sheets[each];
      return each < at && sheet.place() == sheets[at].place() && !sheet.is_short() &&
             (sheet.is_view || has_too(damage_of(ledger, sheet), known));
    });
    if (parent == sheets[at].parents.end()) return source;
    at = *parent;
    if (!sheets[at].is_move()) source = at;
  }
}

}  // namespace datadump::analysis::following
