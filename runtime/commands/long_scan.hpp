// A scan that needs the memory of one step, however long the run is.
#pragma once

#include <filesystem>

#include "runtime/analysis/blame/scan.hpp"

namespace datadump::analysis {

// Of each kind of finding in each model, steps are listed until there are this many.
inline constexpr std::size_t kListedFindings = 1000;

// As scan() of the opened run, whose notes it adds. Without `lists_all`, later findings are only counted.
Result<ScanResult> scan_path(const std::filesystem::path& path, store::OpenOptions opening, const store::Filter& filter,
                             const ScanOptions& options, bool lists_all);

}  // namespace datadump::analysis
