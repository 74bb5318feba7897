#pragma once

#include <string>
#include <vector>

#include "runtime/store/run.hpp"

namespace datadump::analysis {

// Gives each tensor whose file does not say what it holds the type and the shape of its partner, if its bytes fit
// those. Returns a note that says so, if it did.
std::vector<std::string> take_types_from_partners(store::Run& actual, store::Run& golden);

}  // namespace datadump::analysis
