// A whole scan, from a path to a report.
#pragma once

#include <filesystem>

#include "runtime/analysis/blame/scan.hpp"

namespace datadump::analysis {

struct ScanJob {
  std::filesystem::path path;
  store::OpenOptions opening = {};
  store::Filter filter = {};
  bool strict = false;
  bool lists_all = false;
  std::filesystem::path html = {};  // may be empty
};

// A report that cannot be written is among the result's errors.
Result<ScanResult> run_job(const ScanJob& job);

}  // namespace datadump::analysis
