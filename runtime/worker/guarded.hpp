// The edge of the plugin: beyond it there is only C, so no exception may pass.
#pragma once

#include <exception>
#include <new>

#include "runtime/support/log.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::worker {

// Turns what `work` throws into a failure. The fixed reasons are short enough to need no allocation.
template <class Work>
Outcome guarded(const Work& work) noexcept {
  try {
    try {
      return work();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return {Status::internal_error, error.what()};
    }
  } catch (const std::bad_alloc&) {
    return {Status::no_memory, "out of memory"};
  } catch (...) {
    return {Status::internal_error, "an exception"};
  }
}

// Runs `work` guarded, and logs the reason if it fails.
template <class Work>
Status logged(const Log& log, const Work& work) noexcept {
  const Outcome outcome = guarded(work);
  if (outcome) return Status::ok;
  static_cast<void>(guarded([&] {
    const auto number = static_cast<std::uint32_t>(outcome.status());
    log(Severity::error, fmt::format("{} (status {}, {})", outcome.reason(), number, name(outcome.status())));
    return Outcome();
  }));
  return outcome.status();
}

}  // namespace datadump::worker
