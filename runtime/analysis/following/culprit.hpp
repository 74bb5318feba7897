// From the accusations that stand, and from what has no partner, to one operator of the run.
#pragma once

#include "runtime/analysis/blame/engine.hpp"
#include "runtime/analysis/following/ledger.hpp"

namespace datadump::analysis::following {

// The row of a match that has a judgement, but for its golden side; and what the rules make of it.
std::pair<Row, Assessment> assess_match(const Ledger& ledger, const Match& match, const Rules& rules);

struct Culprit {
  Id sheet;
  const Match* sign = nullptr;  // where the fault shows; null if nothing pairs after it
  std::vector<Id> sheets = {};  // of the run, from the last sound ones to the sign
  std::vector<Id> values = {};  // that the reference has for `sheet`
  bool is_given = false;        // nothing sound comes before it, so the run may have had other inputs
  bool is_on_any_device = false;
};

std::optional<Culprit> find_culprit(const Ledger& ledger, const Rules& rules);

}  // namespace datadump::analysis::following
