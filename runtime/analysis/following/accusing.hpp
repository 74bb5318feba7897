// Decides which prospects are the same quantity as a value, though they are beyond its noise.
#pragma once

#include "runtime/analysis/following/attempt.hpp"

namespace datadump::analysis::following {

// Adds the accusations, for those parts of the value that have no partner yet. Returns, by sheet, the ones that are too
// faint for a lane to take.
std::map<Id, Chosen> accuse(Attempt& attempt, Chosen doubtful);
// Stale memory holds some other value, and so is soundly paired already. Marks the sheets that this value mostly
// explains, and that have such a line.
void note_stale_sheets(Attempt& attempt);
// Three twins may all be quiet in one line of many. So a few lines are no fault if the sheet fits with them.
Match::Kind kind_beside_the_rest(const Attempt& attempt, Id sheet, const Chosen& chosen);

}  // namespace datadump::analysis::following
