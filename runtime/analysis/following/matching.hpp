// Decides what in a run is one value of the reference, and has the reference go on from the run's values.
#pragma once

#include "runtime/analysis/following/ledger.hpp"

namespace datadump::analysis::following {

// For the value of this number in `ledger`. It changes `lanes`. Twins that take a value of the run get `jitter`, unless
// that is null.
void match_value(Ledger& ledger, Id number, const Lanes& lanes, Jitter* jitter);
// The same for a result that has less than a window of elements.
void match_short_result(Ledger& ledger, Id number, const Lanes& lanes);

}  // namespace datadump::analysis::following
