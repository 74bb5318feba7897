// Order across devices, which neither addresses nor clocks can give.
#pragma once

#include <string_view>

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

// Seen from one device, such an operator turns good inputs into bad outputs when it only brings in another's.
bool is_collective(std::string_view op_type);

// Whether a fault in `dump` comes before one in `other` whatever their times: they are on different devices, and it is
// in an earlier step, or in the same step where only `other` is a collective.
bool precedes_across_devices(const store::Dump& dump, const store::Dump& other);

}  // namespace datadump::analysis
