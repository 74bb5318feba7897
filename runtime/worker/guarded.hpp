// The edge of the plugin: beyond it there is only C, so no exception may pass.
#pragma once

#include <exception>
#include <new>
#include <type_traits>

#include "runtime/support/log.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::worker {

// Turns what `work` throws into a failure. `work` returns an Outcome or a Result.
// The fixed reasons are short enough to need no allocation.
template <class Work>
std::invoke_result_t<Work> guarded(const Work& work) noexcept {
  try {
    try {
      return work();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return Outcome(Status::internal_error, error.what());
    }
  } catch (const std::bad_alloc&) {
    return Outcome(Status::no_memory, "out of memory");
  } catch (...) {
    return Outcome(Status::internal_error, "an exception");
  }
}

inline void log_failure(const Log& log, const Outcome& failed) {
  const auto number = static_cast<std::uint32_t>(failed.status());
  log(Severity::error, fmt::format("{} (status {}, {})", failed.reason(), number, name(failed.status())));
}

template <class T>
void log_failure(const Log& log, const Result<T>& failed) {
  log_failure(log, failed.error());
}

// Runs `work` guarded, and logs the reason if it fails. Gives the Status of an Outcome, and a Result as it is.
template <class Work>
auto logged(const Log& log, const Work& work) noexcept {
  auto result = guarded(work);
  static_cast<void>(guarded([&] {
    if (!result) log_failure(log, result);
    return Outcome();
  }));
  if constexpr (std::is_same_v<decltype(result), Outcome>) {
    return result.status();
  } else {
    return result;
  }
}

}  // namespace datadump::worker
