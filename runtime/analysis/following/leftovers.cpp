#include "runtime/analysis/following/leftovers.hpp"

namespace datadump::analysis::following {
namespace {

enum class Provenance : std::uint8_t {
  fresh,
  its_own_again,  // as with a token that comes twice, or a cache
  anothers,       // of another operator
};

// The earlier line may be cut otherwise.
Provenance provenance_of_line(const Sheets& sheets, const Sheet& sheet, Id line) {
  const auto by_name = [&](Id earlier) {
    return sheets.of_line(earlier).name == sheet.name ? Provenance::its_own_again : Provenance::anothers;
  };
  const Id original = sheets.lines.line(line).original;
  if (original < sheet.first_line) return by_name(original);
  const Floats own = sheets.lines.values(line);
  for (const LineIndex::Hit& hit : sheets.lines.find(own)) {
    const Floats ours = own.subspan(std::max<std::int64_t>(-hit.shift, 0));
    const Floats theirs = sheets.lines.values(hit.line).subspan(std::max<std::int64_t>(hit.shift, 0));
    const std::size_t length = std::min(ours.size(), theirs.size());
    if (hit.line < sheet.first_line && std::ranges::equal(ours.first(length), theirs.first(length)))
      return by_name(hit.line);
  }
  return Provenance::fresh;
}

// Going by its first, middle and last line, unless they are blank.
Provenance provenance_of(const Sheets& sheets, const Sheet& sheet) {
  std::set<Provenance> found;
  for (const Id at : {Id{0}, sheet.height / 2, sheet.height - 1}) {
    if (!sheet.is_short() && !std::ranges::all_of(sheets.lines.values(sheet.first_line + at), std::logical_not()))
      found.insert(provenance_of_line(sheets, sheet, sheet.first_line + at));
  }
  return found.empty() ? Provenance::fresh : *found.begin();
}

// Whether its operator computes something in most layers of its step. The first layer may differ, since it has no
// residual to add; and so may the first step, which has no cache.
bool usually_computes(const Sheets& sheets, const Sheet& sheet) {
  const std::string family = sheet.family();
  std::int64_t lead = 0;
  bool is_first = true;
  for (const Sheet& other : sheets.all) {
    if (other.place() != sheet.place() || other.family() != family) continue;
    if (std::exchange(is_first, false) && &other == &sheet) return false;
    lead += provenance_of(sheets, other) == Provenance::anothers ? -1 : 1;
  }
  return lead > 0;
}

}  // namespace

std::optional<Id> first_leftover(const Ledger& ledger, Id end) {
  const Sheets& sheets = ledger.sheets;
  std::optional<Id> first;
  std::set<Id> seen{end};
  for (auto each = seen.rbegin(); each != seen.rend() && seen.size() < kLongestStretch; ++each) {
    const Id number = *each;
    const Sheet& sheet = sheets[number];
    const Provenance provenance = provenance_of(sheets, sheet);
    if (provenance == Provenance::anothers && !sheet.is_view && usually_computes(sheets, sheet)) first = number;
    if (number != end && provenance == Provenance::fresh && !sheet.is_move() && ledger.is_sound(sheet)) continue;
    for (const Id parent : sheet.parents) {
      if (parent < number && sheets[parent].place() == sheet.place()) seen.insert(parent);
    }
  }
  return first;
}

}  // namespace datadump::analysis::following
