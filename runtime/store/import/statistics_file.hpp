// Statistics files: CANN's, one for each operator, and the statistic.csv of msprobe and MindSpore, one for all.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::store {

// Finds the columns by their headers. `file` is the dump as far as the file's name tells; a file whose rows name
// their operators may give many.
Result<std::vector<Dump>> parse_statistics_file(std::string_view text, const Dump& file);

}  // namespace datadump::store
