// Keeps track of which lines of the run are which of a value's rows, and asks that of a prospect.
#pragma once

#include "runtime/analysis/following/attempt.hpp"

namespace datadump::analysis::following {

// A head may give nearly the same for every token, and the best fit is then not the right one.
bool is_another_tokens(const Attempt& attempt, const Segment& segment);
// The values of different tokens and requests may be alike, so likeness alone accuses nothing.
bool is_in_place(const Attempt& attempt, const Prospect& prospect);

void add_owners(Attempt& attempt, const Segment& segment);
// From all that is taken so far.
void note_owners(Attempt& attempt);

}  // namespace datadump::analysis::following
