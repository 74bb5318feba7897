#include "runtime/analysis/following/culprit.hpp"

#include "runtime/analysis/blame/order.hpp"
#include "runtime/analysis/following/damage.hpp"
#include "runtime/analysis/following/leftovers.hpp"
#include "runtime/analysis/following/moves.hpp"

namespace datadump::analysis::following {
namespace {

class CulpritFinder {
 public:
  explicit CulpritFinder(const Ledger& ledger) : ledger_(ledger), sheets_(ledger.sheets) {}

  [[nodiscard]] std::optional<Culprit> find(const Rules& rules) const {
    std::vector<const Match*> faults;
    for (const Match& match : ledger_.matches) {
      if (match.kind != Match::accused && match.kind != Match::lossy) continue;
      if (match.windows > 0 && match.judgement.deviation && assess_match(ledger_, match, rules).second.cause)
        faults.push_back(&match);
    }
    if (const auto is_false = [&](const Match* each) { return comes_later(*each); };
        !std::ranges::all_of(faults, is_false))
      std::erase_if(faults, is_false);
    // Matches are in the reference's order, in which a cause comes first even if an earlier step has a later effect.
    // The values that lead up to a tensor's own may have kept a few of its lines, or those of a later step.
    const Match* first = faults.empty() ? nullptr : faults[0];
    for (const Match* each : faults) {
      const bool is_earlier =
          sheets_[each->sheet].name == sheets_[first->sheet].name && step_of(each->sheet) < step_of(first->sheet);
      if (is_earlier || (each->sheet == first->sheet && each->windows > first->windows)) first = each;
    }
    std::erase_if(faults, [&](const Match* each) { return each->value != first->value; });
    std::ranges::stable_sort(faults, {}, &Match::sheet);
    std::optional<Culprit> culprit;
    if (!faults.empty()) {
      const Match* sign = faults[first_among(faults, [](const Match* each) { return each->sheet; })];
      culprit = behind(sign->sheet, sign);
    }
    // A gross fault pairs with nothing.
    if (auto gross = ledger_.lost.empty() ? std::nullopt : without_sign()) {
      if (!culprit || step_of(gross->sheet) < step_of(culprit->sheet)) culprit = std::move(gross);
    }
    return culprit;
  }

 private:
  [[nodiscard]] std::optional<std::uint64_t> step_of(Id sheet) const { return sheets_[sheet].place()->step; }

  template <class Item, class SheetOf>
  [[nodiscard]] std::size_t first_among(const std::vector<Item>& items, SheetOf sheet_of) const {
    std::vector<Candidate> candidates;
    candidates.reserve(items.size());
    for (const Item& each : items)
      candidates.push_back(Candidate::of(*sheets_[sheet_of(each)].operand.dump, Cause::made));
    return first_of(candidates)[0];
  }

  // Whether the run made its sheet from something that the reference makes from its value. Then the two are only alike,
  // as the residual stream of one layer is like the next one's.
  [[nodiscard]] bool comes_later(const Match& match) const {
    std::set<Id> values;
    for (const Id number : ledger_.stretch_to(match.sheet, kLongestStretch)) {
      for (const Id parent : sheets_[number].parents) {
        const Sheet& sheet = sheets_[parent];
        const Id best = ledger_.windows[sheets_.lines.original(sheet.first_line + sheet.height - 1).first_window];
        if (sheet.place() == sheets_[match.sheet].place() && ledger_.is_settled(best) && ledger_.is_sound(sheet))
          values.insert(ledger_.matches[best].value);
      }
    }
    for (auto each = values.rbegin(); each != values.rend() && *each > match.value; ++each) {
      const std::vector<Id>& parents = ledger_.values[*each].parents;
      if (std::ranges::count(parents, match.value) > 0) return true;
      values.insert(parents.begin(), parents.end());
    }
    return false;
  }

  // Whether most of it has paired.
  [[nodiscard]] bool has_counterpart(const Sheet& sheet) const {
    Id paired = 0;
    for (Id line = sheet.first_line; line < sheet.first_line + sheet.height; ++line)
      paired += ledger_.windows[sheets_.lines.original(line).first_window] != LineIndex::kNone;
    return 2 * paired > sheet.height;
  }

  // Operators that have no counterpart in the reference, and yet lead to a sound value in some layer.
  [[nodiscard]] std::set<std::string> families_shown_sound() const {
    enum Readers : std::uint8_t { none, all_sound, not_all_sound };
    std::vector<Readers> readers(sheets_.all.size());
    std::map<std::string, std::int64_t> lead;  // of such sheets over those that pair
    for (auto number = static_cast<Id>(sheets_.all.size()); number-- > 0;) {
      const Sheet& sheet = sheets_[number];
      const bool is_paired = !sheet.is_move() && ledger_.is_sound(sheet);
      const bool is_vouched = !is_paired && readers[number] == all_sound && !is_accused_[number];
      if (!sheet.is_view && (is_vouched || is_paired))
        lead[sheet.family()] += is_paired || sheet.is_move() || has_counterpart(sheet) ? -1 : 1;
      for (const Id parent : sheet.parents) {
        if (is_paired || readers[number] != none || is_accused_[number])
          readers[parent] = std::max(readers[parent], is_paired || is_vouched ? all_sound : not_all_sound);
      }
    }
    std::set<std::string> families;
    for (const auto& [family, count] : lead) {
      if (count > 0) families.insert(family);
    }
    return families;
  }

  // Of sheets that are not wholly sound.
  void keep_likeliest(std::vector<Id>& suspects, bool has_sign) const {
    if (suspects.size() < 2) return;
    const std::set<std::string> sound_elsewhere = families_shown_sound();
    const auto doubts_of = [&](Id each) {
      const Sheet& sheet = sheets_[each];
      const bool is_accused = is_accused_[each] || sheet.is_move();
      // The search may have missed a few short lines of a sheet that is sound. And a few wrong ones would leave a sign.
      const bool mostly_pairs = !sheet.is_move() && has_counterpart(sheet);
      return std::tuple(mostly_pairs && !has_sign, mostly_pairs && !is_accused && !ledger_.stale.contains(&sheet),
                        !is_accused && sound_elsewhere.contains(sheet.family()));
    };
    const auto least = doubts_of(std::ranges::min(suspects, {}, doubts_of));
    std::erase_if(suspects, [&](Id each) { return doubts_of(each) != least; });
  }

  // Those that are computed from another suspect. The order of the run cannot say so across devices.
  void drop_later_ones(std::vector<Id>& suspects, std::span<const Id> stretch) const {
    std::set<Id> later;
    for (const Id number : stretch) {
      const auto is_tainted = [&](Id parent) {
        return parent < number && (later.contains(parent) || std::ranges::binary_search(suspects, parent));
      };
      if (std::ranges::any_of(sheets_[number].parents, is_tainted)) later.insert(number);
    }
    std::erase_if(suspects, [&](Id each) { return later.contains(each); });
  }

  // Whether the same operator has given the same values there, in each line.
  [[nodiscard]] bool is_on_other_devices(const Sheet& sheet) const {
    const auto original = [&](const Sheet& each, Id line) {
      return sheets_.lines.line(each.first_line + line).original;
    };
    return std::ranges::any_of(sheets_.all, [&](const Sheet& other) {
      bool is_same = other.name == sheet.name && other.device != sheet.device && other.height == sheet.height &&
                     other.place()->step == sheet.place()->step;
      for (Id line = 0; is_same && line < sheet.height; ++line)
        is_same = original(other, line) == original(sheet, line);
      return is_same;
    });
  }

  // The first operator between the last sound values and `end`, of those that may have gone wrong.
  [[nodiscard]] Culprit behind(Id end, const Match* sign) const {
    Culprit culprit{end, sign, ledger_.stretch_to(end)};
    std::set<Id> led_by_sound;
    std::vector<Id> suspects;
    for (const Id number : culprit.sheets) {
      const Sheet& sheet = sheets_[number];
      const auto is_sound = [&](Id parent) {
        return led_by_sound.contains(parent) || ledger_.is_sound(sheets_[parent]);
      };
      if (std::ranges::none_of(sheet.parents, is_sound) && !ledger_.is_sound(sheet)) continue;
      led_by_sound.insert(number);
      if (sheet.is_short() || sheet.is_sum) continue;
      if (sheet.is_move() ? is_out_of_order(ledger_, sheet) : !ledger_.is_sound(sheet)) suspects.push_back(number);
    }
    culprit.is_given = !led_by_sound.contains(end);
    keep_likeliest(suspects, sign != nullptr);
    drop_later_ones(suspects, culprit.sheets);
    if (!suspects.empty()) culprit.sheet = suspects[first_among(suspects, std::identity())];
    if (sign != nullptr) culprit.sheet = source_of_damage(ledger_, culprit.sheet);
    culprit.sheet = std::min(culprit.sheet, first_leftover(ledger_, end).value_or(culprit.sheet));
    if (!std::ranges::binary_search(culprit.sheets, culprit.sheet))
      culprit.sheets.insert(std::ranges::lower_bound(culprit.sheets, culprit.sheet), culprit.sheet);
    culprit.is_on_any_device = !is_accused_[culprit.sheet] && std::ranges::any_of(suspects, [&](Id each) {
      return each != culprit.sheet && sheets_[each].name == sheets_[culprit.sheet].name;
    });
    culprit.is_on_any_device |= is_on_other_devices(sheets_[culprit.sheet]);
    culprit.values = values_for(culprit);
    return culprit;
  }

  // In the first step that has rows of ours and no result of the reference.
  [[nodiscard]] std::optional<Culprit> without_sign() const {
    std::set<std::optional<std::uint64_t>> finished;
    for (const Match& match : ledger_.matches) {
      if (ledger_.values[match.value].is_required && match.kind != Match::accused)
        finished.insert(step_of(match.sheet));
    }
    std::map<const store::Place*, Id> lasts;
    for (Id number = 0; number < sheets_.all.size(); ++number) {
      const Sheet& sheet = sheets_[number];
      if (ledger_.owners.has_any(sheet.place()) && !finished.contains(step_of(number)) && !sheet.is_short() &&
          !sheet.is_move())
        lasts[sheet.place()] = number;
    }
    std::set<Id> ends;  // in run order, as first_among() wants them
    for (const auto& [place, end] : lasts) ends.insert(end);
    std::vector<Culprit> culprits;
    for (const Id end : ends) {
      if (ledger_.is_sound(sheets_[end]) || (!culprits.empty() && step_of(culprits[0].sheet) < step_of(end))) continue;
      if (Culprit each = behind(end, nullptr); !each.is_given && !each.values.empty())
        culprits.push_back(std::move(each));
    }
    if (culprits.empty()) return std::nullopt;
    return culprits[first_among(culprits, [](const Culprit& each) { return each.sheet; })];
  }

  [[nodiscard]] bool is_paired_in(Id value, const store::Place* place) const {
    return std::ranges::any_of(ledger_.values[value].matches, [&](Id each) {
      return ledger_.matches[each].kind != Match::accused && sheets_[ledger_.matches[each].sheet].place() == place;
    });
  }

  [[nodiscard]] std::vector<Id> values_for(const Culprit& culprit) const {
    const store::Place* place = sheets_[culprit.sheet].place();
    const Match* own = nullptr;
    for (const Match& match : ledger_.matches) {
      if (match.sheet == culprit.sheet && match.kind == Match::accused &&
          (match.is_confirmed == true || &match == culprit.sign) && match.windows > (own != nullptr ? own->windows : 0))
        own = &match;
    }
    return own != nullptr ? values_before(own->value, place) : values_after(culprit, place);
  }

  // `last`, and the values between it and the nearest that paired.
  [[nodiscard]] std::vector<Id> values_before(Id last, const store::Place* place) const {
    std::set<Id> found{last};
    for (auto each = found.rbegin(); each != found.rend() && found.size() < kLongestStretch; ++each) {
      for (const Id parent : ledger_.values[*each].parents) {
        if (ledger_.values[parent].is_noisy && !is_paired_in(parent, place)) found.insert(parent);
      }
    }
    return {found.begin(), found.end()};
  }

  // What the reference makes from the values that the culprit read, up to its next product with a weight.
  [[nodiscard]] std::vector<Id> values_after(const Culprit& culprit, const store::Place* place) const {
    std::set<Id> read;
    for (const Id each : ledger_.stretch_to(culprit.sheet))
      read.insert(sheets_[each].parents.begin(), sheets_[each].parents.end());
    std::optional<Id> latest;  // the first value of the last sheet
    Id latest_sheet = 0;
    std::set<Id> reached;
    for (Id each = 0; each < ledger_.matches.size(); ++each) {
      const Match& match = ledger_.matches[each];
      if (!read.contains(match.sheet) || !ledger_.is_settled(each)) continue;
      reached.insert(match.value);
      if (match.windows > 0 && (!latest || match.sheet > latest_sheet))
        latest = match.value, latest_sheet = match.sheet;
    }
    std::vector<Id> values;
    const auto weights = sheets_.weights.find(sheets_[culprit.sheet].operand.dump);
    const bool reads_matrix =
        weights != sheets_.weights.end() &&
        std::ranges::any_of(weights->second, [](const store::Tensor* each) { return each->geometry.shape.size() > 1; });
    for (Id number = latest.value_or(ledger_.values.size()) + 1;
         number < ledger_.values.size() && values.size() < kLongestStretch; ++number) {
      const Value& value = ledger_.values[number];
      if (std::ranges::none_of(value.parents, [&](Id parent) { return reached.contains(parent); })) continue;
      if (is_paired_in(number, place)) continue;
      if (value.reads_matrix && !values.empty() && !reads_matrix) break;
      reached.insert(number);
      values.push_back(number);
      if (value.reads_matrix) break;
    }
    return values;
  }

  [[nodiscard]] std::vector<bool> accused_sheets() const {
    std::vector<bool> is_accused(sheets_.all.size());
    for (Id each = 0; each < ledger_.matches.size(); ++each) {
      if (!ledger_.is_settled(each) && ledger_.matches[each].windows > 0)
        is_accused[ledger_.matches[each].sheet] = true;
    }
    return is_accused;
  }

  const Ledger& ledger_;
  const Sheets& sheets_;
  const std::vector<bool> is_accused_ = accused_sheets();
};

}  // namespace

std::pair<Row, Assessment> assess_match(const Ledger& ledger, const Match& match, const Rules& rules) {
  Row row{match.sheet, 0, nullptr, {.actual = ledger.sheets[match.sheet].operand, .golden = {}}, match.judgement};
  const Context context{.followed = {.misfit = match.misfit,
                                     .is_accused = match.kind == Match::accused,
                                     .is_confirmed = match.is_confirmed.value_or(ledger.results.contains(match.sheet)),
                                     .is_idle = ledger.is_idle(match),
                                     .is_lossy = match.kind == Match::lossy}};
  ScoreCase asked{row, *match.judgement.deviation, ledger.sheets.coarsest, Content::index, context};
  const Assessment assessment = assess(rules, kFollowed, row, asked);
  return {std::move(row), assessment};
}

std::optional<Culprit> find_culprit(const Ledger& ledger, const Rules& rules) {
  return CulpritFinder(ledger).find(rules);
}

}  // namespace datadump::analysis::following
