// An origin is only a hint. ATC gives a conversion, or a constant that it folded, the origin name of a neighbour.
#pragma once

#include <span>

#include "runtime/analysis/pairing/pairing.hpp"

namespace datadump::analysis {

// Corrects the partners of outputs that carry an origin without computing its value. `operators` are the run's, in the
// order of `dataflow`.
//
// - A conversion that the compiler added has the partner of what it read.
// - If what it read has none, its origin says what its producer computed, and both get that partner.
// - Of other operators that claim one golden output, it stays with the one of that name, or else the last.
void settle_origins(std::span<PairedOperator> operators, const Dataflow& dataflow);

}  // namespace datadump::analysis
