#pragma once

#include <stdexcept>
#include <string>

#include <fmt/format.h>

namespace datadump::soak {

// What a run promises. Each gets a verdict.
enum class Check { reports, files, errors, memory, descriptors, threads };

// A broken promise. It ends the run, so that the files stay as they were found.
class Finding : public std::runtime_error {
 public:
  template <class... Args>
  Finding(Check broken, fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)), check(broken) {}

  Check check;
};

}  // namespace datadump::soak
