#pragma once

#include <string>
#include <vector>

#include "runtime/analysis/pairing/pairing.hpp"

namespace datadump::analysis {

bool has_untyped(const store::Run& run);

// A copy of `run` in which each tensor whose file does not say what it holds has the type and the shape of its partner
// in `operators`, if its bytes fit those. It adds a note if any does.
store::Run with_types_of_partners(const store::Run& run, std::span<const PairedOperator> operators,
                                  std::vector<std::string>& notes);

}  // namespace datadump::analysis
