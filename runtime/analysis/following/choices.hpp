// The tokens and experts that a run has chosen. Where values tie, or are sampled, only its indices can tell.
#pragma once

#include "runtime/analysis/following/ledger.hpp"

namespace datadump::analysis::following {

// `count` indices for each of the `rows` of a value: the first that the run computes from it, or from the nearest value
// before it that pairs. They are -1 for a row that the run lacks.
std::vector<std::int64_t> choices_from(const Ledger& ledger, Id value, std::size_t rows, std::size_t count);

}  // namespace datadump::analysis::following
