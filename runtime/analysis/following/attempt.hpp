// One value of the reference, read in one form, and what has paired with it so far.
#pragma once

#include "runtime/analysis/following/prospects.hpp"

namespace datadump::analysis::following {

using Chosen = std::vector<const Prospect*>;

struct Taken {
  const Prospect* prospect;
  Match::Kind kind;
  bool is_in_usual_place;  // as its row was in the last value, where heads that are alike could be told apart
  bool is_fresh;           // this value is the first to explain some of its sheet
};

struct Attempt {
  Ledger& ledger;
  Id value;
  const Lanes& lanes;
  std::shared_ptr<const Form> form;
  const Prospects& prospects;
  std::vector<Taken> taken = {};
  const Sheets& sheets = ledger.sheets;
  Owners& owners = ledger.owners;
  mutable std::optional<std::set<std::optional<std::uint64_t>>> known_steps = {};

  [[nodiscard]] Rows rows() const { return {lanes.batch.call, form->lines.size(), form->token_stride}; }
  // Those of a value that has one for each token.
  [[nodiscard]] Rows rows_of_tokens() const {
    return {lanes.batch.call, static_cast<std::size_t>(lanes.batch.sequences * lanes.batch.length)};
  }
  // Those in which the run has computed tokens of this call of the reference.
  [[nodiscard]] const std::set<std::optional<std::uint64_t>>& steps_of_call() const;
  [[nodiscard]] Id sheet_of(const Prospect& prospect) const { return sheets.lines.line(prospect.segment.line).sheet; }
  [[nodiscard]] Owner owner_of(Id line) const;
  // One that an earlier value has made, or null.
  [[nodiscard]] const Match* accusation_of(const Segment& segment) const;
  // The lane that an error is measured against.
  [[nodiscard]] Lane lane_for(const Prospect& prospect, Match::Kind kind) const;
  // Enters these, which are all of one sheet, in the ledger and in `taken`.
  void add_match(Match::Kind kind, Id sheet, Chosen chosen);
};

// Of what the run has in the place of a match's segments, and of `expected`: a row for each, if they have one length.
std::array<store::Tensor, 2> as_tensors(const Ledger& ledger, const Match& match, Floats expected);
// The sheets that this value is the first to explain, for the most part.
std::set<Id> own_sheets(const Attempt& attempt);

}  // namespace datadump::analysis::following
