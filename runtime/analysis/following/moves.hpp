// An operator that only moves lines is sound as far as pairing can tell, since that ignores their order.
#pragma once

#include "runtime/analysis/following/ledger.hpp"

namespace datadump::analysis::following {

// Whether the reference has these lines in the same shape, but in another order, or with others in the place of zeros.
// That alone is no fault, but it explains one in a reader.
bool is_out_of_order(const Ledger& ledger, const Sheet& sheet);

}  // namespace datadump::analysis::following
