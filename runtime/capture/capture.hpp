// From an Op to a file.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "runtime/capture/file_system.hpp"
#include "runtime/capture/memory.hpp"
#include "runtime/capture/op.hpp"
#include "runtime/capture/settings.hpp"
#include "runtime/support/log.hpp"

namespace datadump::capture {

std::uint64_t wall_clock_us();

// All that capturing touches outside itself.
struct Environment {
  std::shared_ptr<const Memory> memory = std::make_shared<ProcessMemory>();
  std::shared_ptr<FileSystem> files = std::make_shared<FileSystem>();
  std::function<std::uint64_t()> clock_us = wall_clock_us;  // since 1970
  Log log = log_to_stderr;
  std::optional<Settings> settings = std::nullopt;  // by default, those of the process's environment variables
};

// Writes one file for `op`, which ran as task `key`, and returns its path; or nothing, if the step is filtered out
// or the operator is skipped as empty. A failure leaves a mark.
// Tensors go from their own memory to the kernel without a copy. The settings play no part: a Capturer follows those.
Result<std::optional<std::string>> capture(Op op, TaskKey key, const Environment& environment);

}  // namespace datadump::capture
