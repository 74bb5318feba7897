#pragma once

#include <string_view>

namespace datadump::analysis {

// Seen from one device, such an operator turns good inputs into bad outputs when it only brings in another's.
bool is_collective(std::string_view op_type);

}  // namespace datadump::analysis
