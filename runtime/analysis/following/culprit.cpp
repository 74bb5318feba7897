#include "runtime/analysis/following/culprit.hpp"

#include "runtime/analysis/blame/error_flow.hpp"
#include "runtime/analysis/blame/order.hpp"

namespace datadump::analysis::following {
namespace {

// The same for an operator in every layer.
std::string family_of_sheet(const Sheet& sheet) {
  return family_of({0, 0, nullptr, {.actual = sheet.operand, .golden = {}}});
}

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
    // Matches are in the reference's order, in which a cause comes first even if an earlier step has a later effect.
    // The values that lead up to a tensor's own may have kept a few of its lines.
    const Match* first = faults.empty() ? nullptr : faults[0];
    for (const Match* each : faults)
      first = each->sheet == first->sheet && each->windows > first->windows ? each : first;
    std::erase_if(faults, [&](const Match* each) { return each->value != first->value; });
    std::ranges::stable_sort(faults, {}, &Match::sheet);
    std::optional<Culprit> culprit;
    if (!faults.empty()) {
      const Match* sign = faults[first_among(faults, [](const Match* each) { return each->sheet; })];
      culprit = behind(sign->sheet, sign);
    }
    // A gross fault pairs with nothing.
    if (auto gross = missing_result(ledger_) != nullptr ? without_sign() : std::nullopt) {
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

  // Operators that have no counterpart in the reference, and yet lead to a sound value in some layer.
  [[nodiscard]] std::set<std::string> families_shown_sound() const {
    enum Readers : std::uint8_t { none, all_sound, not_all_sound };
    std::vector<Readers> readers(sheets_.all.size());
    std::set<std::string> families;
    for (auto number = static_cast<Id>(sheets_.all.size()); number-- > 0;) {
      const Sheet& sheet = sheets_[number];
      const bool is_paired = !sheet.is_move() && ledger_.is_sound(sheet);
      const bool is_vouched = !is_paired && readers[number] == all_sound && !is_accused_[number];
      if (is_vouched && !sheet.is_move()) families.insert(family_of_sheet(sheet));
      for (const Id parent : sheet.parents) {
        if (is_paired || readers[number] != none || is_accused_[number])
          readers[parent] = std::max(readers[parent], is_paired || is_vouched ? all_sound : not_all_sound);
      }
    }
    return families;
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
      if (!sheet.is_move() && !sheet.is_short() && !sheet.is_sum && !ledger_.is_sound(sheet))
        suspects.push_back(number);
    }
    culprit.is_given = !led_by_sound.contains(end);
    if (suspects.size() > 1) {
      const std::set<std::string> sound = families_shown_sound();
      std::vector<Id> others;
      std::ranges::copy_if(suspects, std::back_inserter(others),
                           [&](Id each) { return !sound.contains(family_of_sheet(sheets_[each])); });
      if (!others.empty()) suspects = std::move(others);
    }
    if (!suspects.empty()) culprit.sheet = suspects[first_among(suspects, std::identity())];
    culprit.is_on_any_device = !is_accused_[culprit.sheet] && std::ranges::any_of(suspects, [&](Id each) {
      return each != culprit.sheet && sheets_[each].name == sheets_[culprit.sheet].name;
    });
    culprit.values = values_for(culprit);
    return culprit;
  }

  // In the first step that has rows of ours and no result of the reference.
  [[nodiscard]] std::optional<Culprit> without_sign() const {
    std::set<std::optional<std::uint64_t>> finished;
    for (const Match& match : ledger_.matches) {
      if (ledger_.values[match.value].is_required) finished.insert(step_of(match.sheet));
    }
    std::map<Id, Id> ends;  // by group
    for (Id number = 0; number < sheets_.all.size(); ++number) {
      const Sheet& sheet = sheets_[number];
      if (ledger_.owners.has_any(sheet.place()) && !finished.contains(step_of(number)) && !sheet.is_short())
        ends[sheet.group] = number;
    }
    std::map<const store::Place*, Id> lasts;
    for (const auto& [group, end] : ends) lasts[sheets_[end].place()] = std::max(lasts[sheets_[end].place()], end);
    std::vector<Culprit> culprits;
    for (const auto& [place, end] : lasts) {
      if (ledger_.is_sound(sheets_[end]) || (!culprits.empty() && step_of(culprits[0].sheet) < place->step)) continue;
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

const Value* missing_result(const Ledger& ledger) {
  const auto found =
      std::ranges::find_if(ledger.values, [](const Value& each) { return each.is_required && each.matches.empty(); });
  return found != ledger.values.end() ? &*found : nullptr;
}

}  // namespace datadump::analysis::following
