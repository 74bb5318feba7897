#pragma once

#include <cstdint>
#include <optional>

#include "runtime/capture/capture.hpp"
#include "runtime/capture/registry.hpp"

namespace datadump::capture {

// Takes dump infos, and dumps their operators when told that a task has run.
// Safe to use from any thread. Failures are returned for the caller to log.
class Dumper {
 public:
  explicit Dumper(Environment environment = {}) : environment_(std::move(environment)) {}

  // Loads or unloads a model, as the dump info at `address` says. It is not used after the call.
  // A refusal changes nothing. An unload returns once no dump reads the model's memory.
  Outcome apply(std::uint64_t address, std::uint32_t size, const std::optional<NanoBases>& bases = std::nullopt);

  // Writes a file for each operator under `key`, stopping at the first failure.
  Outcome dump(TaskKey key);

  [[nodiscard]] Registry& registry() { return registry_; }

 private:
  Environment environment_;
  Registry registry_;
};

}  // namespace datadump::capture
