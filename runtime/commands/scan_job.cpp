#include "runtime/commands/scan_job.hpp"

#include "runtime/analysis/report/page.hpp"
#include "runtime/analysis/report/scan_report.hpp"
#include "runtime/commands/long_scan.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/support/sources.hpp"

namespace datadump::analysis {

Result<ScanResult> run_job(const ScanJob& job) {
  if (job.html.empty()) return scan_path(job.path, job.opening, job.filter, {job.strict}, job.lists_all);

  const SourceScope sources;
  auto result = scan_path(job.path, job.opening, job.filter, {job.strict, /*with_magnitudes=*/true}, job.lists_all);
  if (!result) return result;
  if (Outcome free = check_output(job.html, page_signature()); !free) return free;
  if (const Outcome written = write_html(job.html, *result, {.path = job.path}); !written)
    result->errors.push_back(written.reason());
  return result;
}

}  // namespace datadump::analysis
