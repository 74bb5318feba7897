#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/soak/soak.hpp"

namespace datadump::soak {

struct Verdict {
  Check check;
  bool holds;
  std::string evidence;
};

// One for each Check; or only the finding, if one ended the run.
std::vector<Verdict> verdicts_of(const Observed& observed);

struct ErrorCount {
  std::string_view name;
  std::uint64_t fired;
};

// Every kind of injected error.
std::vector<ErrorCount> errors_of(const Observed& observed);

}  // namespace datadump::soak
