#include "tests/soak/verdicts.hpp"

namespace datadump::soak {
namespace {

// Tables grow to the most that they have held, and malloc keeps freed blocks for each thread. Both level off.
constexpr std::int64_t kHeapAllowanceKib = 32;
constexpr std::int64_t kResidentAllowanceKib = 4096;

Verdict errors_verdict(const Observed& observed) {
  std::uint64_t fired = 0;
  const std::vector<ErrorCount> errors = errors_of(observed);
  for (const ErrorCount& error : errors) {
    if (error.fired == 0) return {Check::errors, false, fmt::format("'{}' never fired", error.name)};
    fired += error.fired;
  }
  return {Check::errors, true,
          fmt::format("{} errors of {} kinds fired; {} dumps failed, each with the status of its error", fired,
                      errors.size(), observed.totals.failed_dumps.load())};
}

Verdict memory_verdict(const Trend& trend) {
  const auto& [early, late] = trend;
  const bool is_flat = late.heap_kib - early.heap_kib <= kHeapAllowanceKib &&
                       (kSanitized || late.resident_kib - early.resident_kib <= kResidentAllowanceKib);
  return {Check::memory, is_flat,
          fmt::format("heap {} KiB early, {} late; resident {} KiB early, {} late{}", early.heap_kib, late.heap_kib,
                      early.resident_kib, late.resident_kib, kSanitized ? " (not judged under a sanitizer)" : "")};
}

Verdict count_verdict(Check check, std::int64_t early, std::int64_t late) {
  return {check, late <= early, fmt::format("{} early, {} late", early, late)};
}

}  // namespace

std::vector<Verdict> verdicts_of(const Observed& observed) {
  if (observed.finding) return {{observed.finding->check, false, observed.finding->what()}};
  const softdev::Channel::Counts& device = observed.device;
  const Totals& totals = observed.totals;
  const Trend trend = trend_of(observed.samples);
  return {
      {Check::reports, device.finished == device.posted,
       fmt::format("{} posted, {} finished; {} models, {} of them unloaded while they ran", device.posted,
                   device.finished, totals.models.load(), totals.unloaded_while_running.load())},
      {Check::files, totals.files > 0,
       fmt::format("{} files of {} MiB in all, each as the kernel wrote it", totals.files.load(), totals.bytes >> 20)},
      errors_verdict(observed),
      memory_verdict(trend),
      count_verdict(Check::descriptors, trend.early.descriptors, trend.late.descriptors),
      count_verdict(Check::threads, trend.early.threads, trend.late.threads),
  };
}

std::vector<ErrorCount> errors_of(const Observed& observed) {
  std::vector<ErrorCount> errors;
  for (std::size_t i = 0; i < kFaults.size(); ++i) {
    if (!observed.used_pack || !is_of_the_disk(kFaults[i].value))
      errors.push_back({kFaults[i].name, observed.totals.fired[i]});
  }
  for (std::size_t i = 0; i < DriverFaults::kCalls.size(); ++i) {
    errors.push_back({DriverFaults::kCalls[i], observed.driver_errors[i]});
  }
  return errors;
}

}  // namespace datadump::soak
