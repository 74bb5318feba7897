// Eight streams at work on the software device, through a plugin that is opened as a host opens it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/soak/driver_faults.hpp"
#include "tests/soak/finding.hpp"
#include "tests/soak/resources.hpp"
#include "tests/soak/workload.hpp"

namespace datadump::soak {

struct Options {
  std::string plugin;
  std::string directory;  // must exist
  // A run is seconds * rate reports. It is paced, and takes longer on a machine that cannot keep up.
  std::uint64_t seconds = 600;
  std::uint64_t rate = 500;
  std::uint64_t seed = 1;
  std::uint64_t patience = 60;  // the seconds without any finish after which one counts as lost
  bool uses_pack = false;       // with a buffer and a budget; the disk then does not fail
};

struct Observed {
  bool used_pack = false;
  Totals totals;
  softdev::Channel::Counts device;
  DriverFaults::Tally driver_errors{};
  std::vector<Resources> samples;  // one after each round
  std::optional<Finding> finding;  // what ended the run early
};

// Runs in rounds. After each, no model is loaded and the streams stand still, so the samples can be compared;
// `after_round` is called then. A process can run one soak. Throws if it cannot be run.
// After a finding its threads are left behind, as the plugin may hang: end the process with _Exit.
void run(const Options& options, Observed& observed, const std::function<void()>& after_round);

}  // namespace datadump::soak
