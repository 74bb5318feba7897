// Gradients that are zero but for rounding, such as that of the bias of an attention's keys.
#pragma once

#include <span>

#include "runtime/analysis/blame/row.hpp"

namespace datadump::analysis {

// Both sides of such a gradient are noise, so no error relative to it means anything. The gradients of one module are
// sums of the same terms, and it is therefore measured against the largest of them. Returns how many mismatches
// became matches.
std::size_t allow_for_vanishing_gradients(std::span<Row> rows);

}  // namespace datadump::analysis
