// Plain arrays have no time in their names, so the order in which they were made has to be found otherwise.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/dump.hpp"

namespace datadump::store {

// Puts the dumps of one directory in the best order that there is evidence for, if all are plain arrays. Returns which
// order that is, as the end of a sentence; or nothing if there is no doubt about it.
std::string order_arrays(std::vector<Dump>& dumps);

}  // namespace datadump::store
