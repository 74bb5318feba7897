// So that scripts can switch from msaccucmp by changing one word.
#pragma once

#include <string>
#include <vector>

#include "runtime/support/outcome.hpp"

namespace datadump::cli {

// Respells a call of convert that has -d, or one of compare that has -m. Any other call comes back as it is,
// and so do our own options inside such a call.
Result<std::vector<std::string>> translate_msaccucmp(std::vector<std::string> arguments);

}  // namespace datadump::cli
