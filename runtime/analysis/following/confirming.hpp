// Two values may be alike and yet not the same quantity, as when queries are scaled early. So an accusation stands only
// if the run goes on as the lane does that has taken it.
#pragma once

#include "runtime/analysis/following/attempt.hpp"

namespace datadump::analysis::following {

// Hears what is taken as witnesses for the accusations that have led the value's lanes apart.
void test_accusations(Attempt& attempt);

}  // namespace datadump::analysis::following
