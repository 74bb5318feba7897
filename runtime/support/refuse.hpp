#pragma once

#include <utility>

#include "runtime/support/outcome.hpp"

namespace datadump {

// The failure for input that cannot be taken, such as a damaged file.
template <class... Args>
Outcome refuse(fmt::format_string<Args...> reason, Args&&... args) {
  return failure(Status::invalid_param, reason, std::forward<Args>(args)...);
}

// The same with a kind. Whoever knows the file adds its path, with Outcome::of_file().
template <class... Args>
Outcome refuse(ProblemKind kind, fmt::format_string<Args...> reason, Args&&... args) {
  return {Status::invalid_param, fmt::format(reason, std::forward<Args>(args)...), kind, {}};
}

// The failure for the errno of a call that opens, lists or reads `path`. Its reason does not repeat the path.
inline Outcome read_failure(int error, std::string_view path) {
  return {Status::invalid_param, errno_text(error), kind_of_read_error(error), std::string(path)};
}

}  // namespace datadump
