#pragma once

#include <utility>

#include "runtime/support/outcome.hpp"

namespace datadump {

// The failure for input that cannot be taken, such as a damaged file.
template <class... Args>
Outcome refuse(fmt::format_string<Args...> reason, Args&&... args) {
  return failure(Status::invalid_param, reason, std::forward<Args>(args)...);
}

}  // namespace datadump
