#include "runtime/analysis/following/placing.hpp"

namespace datadump::analysis::following {
namespace {

// Among the rows of tokens.
Id token_row_of(const Attempt& attempt, const Segment& segment) {
  const Token& token = attempt.form->tokens[segment.row];
  return static_cast<Id>(token.sequence * attempt.lanes.batch.length + token.position -
                         attempt.lanes.batch.first_position);
}

// An owner whose line of the same operator does not fit, while another's does, only had the same token. `names` are
// those of the sheets that have this value. One may hold a fitting line as a copy, as a rotation does the first
// token's.
void drop_outdone_owners(Attempt& attempt, Rows rows, Id row, const std::set<Id>& fitting, const std::set<Id>& names) {
  const auto known = attempt.owners.of(rows, row);
  const std::vector before(known.begin(), known.end());
  std::vector<const Sheet*> holders;
  for (const Id original : fitting) {
    for (Id line = original; line != LineIndex::kNone; line = attempt.sheets.lines.line(line).next_copy) {
      const Sheet& sheet = attempt.sheets.of_line(line);
      if (sheet.place() == attempt.sheets.of_line(original).place() && names.contains(sheet.name))
        holders.push_back(&sheet);
    }
  }
  std::set<const store::Place*> left;  // with all their groups
  for (const Owner& owner : before) {
    const auto is_outdone_by = [&](const Sheet* holder) {
      const Sheet* own = attempt.sheets.find(owner.place, holder->name);
      return own != nullptr && own->group == owner.group && own->device == holder->device &&
             !fitting.contains(attempt.sheets.lines.line(own->first_line + owner.line).original);
    };
    if (std::ranges::none_of(holders, is_outdone_by)) continue;
    attempt.owners.drop(rows, row, owner);
    if (std::ranges::none_of(fitting, [&](Id line) { return attempt.sheets.of_line(line).place() == owner.place; }))
      left.insert(owner.place);
  }
  for (const Owner& owner : before) {
    if (left.contains(owner.place)) attempt.owners.drop(rows, row, owner);
  }
}

// Whether the token was computed in that step, as far as is known. A row of a cache may be any token of its call.
bool may_be_at(const Attempt& attempt, const Segment& segment, const store::Place* place) {
  if (attempt.form->tokens.empty())
    return attempt.steps_of_call().empty() || attempt.steps_of_call().contains(place->step);
  const auto owners = attempt.owners.of(attempt.rows_of_tokens(), token_row_of(attempt, segment));
  return std::ranges::all_of(owners, &Owner::is_kept) || std::ranges::any_of(owners, [&](const Owner& each) {
           return !each.is_kept && each.place->step == place->step;
         });
}

}  // namespace

bool is_another_tokens(const Attempt& attempt, const Segment& segment) {
  if (attempt.form->tokens.empty() || attempt.rows() == attempt.rows_of_tokens() ||
      !attempt.owners.knows(attempt.owner_of(segment.line).group, attempt.rows_of_tokens()))
    return false;
  const auto owners = attempt.owners.of(attempt.rows_of_tokens(), token_row_of(attempt, segment));
  for (Id line = segment.line; line != LineIndex::kNone; line = attempt.sheets.lines.line(line).next_copy) {
    if (std::ranges::count(owners, attempt.owner_of(line)) > 0) return false;
  }
  // A group may be known by chance, as by a line of a mask. That says nothing of the other tokens of its step.
  const Owner own = attempt.owner_of(segment.line);
  return !owners.empty() && (std::ranges::count(owners, own.group, &Owner::group) > 0 ||
                             std::ranges::count(owners, own.place, &Owner::place) == 0);
}

bool is_in_place(const Attempt& attempt, const Prospect& prospect) {
  const Owners& owners = attempt.owners;
  const Owner own = attempt.owner_of(prospect.segment.line);
  if (prospect.is_forced) return true;
  if (!may_be_at(attempt, prospect.segment, own.place)) return false;
  if (owners.knows(own.group, attempt.rows()))
    return std::ranges::count(owners.of(attempt.rows(), prospect.segment.row), own) > 0;
  return owners.knows(own.group) ? owners.is_ours(own.group, own.line) : owners.has_any(own.place) || owners.is_empty();
}

void add_owners(Attempt& attempt, const Segment& segment) {
  for (Id line = segment.line; line != LineIndex::kNone; line = attempt.sheets.lines.line(line).next_copy) {
    Owner owner = attempt.owner_of(line);
    owner.width = attempt.sheets.of_line(line).width;
    const Sheet& first = attempt.sheets.of_line(segment.line);
    owner.is_kept = owner.place != first.place() && attempt.sheets.of_line(line).name != first.name;
    owner.shift = std::int64_t{segment.start} - segment.from;
    owner.is_padding = attempt.form->is_padding(segment.row);
    attempt.owners.add(attempt.rows(), segment.row, owner, attempt.sheets.lines.line(line).sheet);
  }
  if (!attempt.form->tokens.empty() && !attempt.form->is_padding(segment.row))
    attempt.ledger.tokens.try_emplace(attempt.form->tokens[segment.row], attempt.owner_of(segment.line));
}

void note_owners(Attempt& attempt) {
  std::map<Id, std::set<Id>> by_row, by_token;
  std::set<Id> names;
  for (const Taken& each : attempt.taken) {
    const Segment& segment = each.prospect->segment;
    by_row[segment.row].insert(segment.line);
    names.insert(attempt.sheets.of_line(segment.line).name);
    if (!attempt.form->tokens.empty() && attempt.rows() != attempt.rows_of_tokens())
      by_token[token_row_of(attempt, segment)].insert(segment.line);
  }
  for (const auto& [row, fitting] : by_row) drop_outdone_owners(attempt, attempt.rows(), row, fitting, names);
  for (const auto& [row, fitting] : by_token)
    drop_outdone_owners(attempt, attempt.rows_of_tokens(), row, fitting, names);
  std::ranges::stable_sort(attempt.taken, {}, &Taken::is_in_usual_place);
  for (const Taken& each : attempt.taken) {
    if (!each.prospect->is_forced) add_owners(attempt, each.prospect->segment);
  }
}

}  // namespace datadump::analysis::following
