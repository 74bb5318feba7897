#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "runtime/capture/capture.hpp"
#include "runtime/capture/capturer.hpp"
#include "runtime/capture/mapping_ops.hpp"
#include "runtime/capture/registry.hpp"

namespace datadump::capture {

// Takes dump infos, and dumps their operators when told that a task has run.
// Safe to use from any thread. Failures are returned for the caller to log.
class Dumper {
 public:
  explicit Dumper(Environment environment = {}) : capturer_(std::move(environment)) {}

  // Loads or unloads operators, as the dump info at `address` says: a TLV if its first byte is 0, else an
  // OpMappingInfo. It is not used after the call. A refusal changes nothing. An unload returns once no dump reads
  // the memory of what it dropped, and all dumps so far are written; it fails if one of those could not be. Everything
  // is refused if the settings are.
  Outcome apply(std::uint64_t address, std::uint32_t size, const Delivery& delivery = {});

  // Writes a file for each operator under `key`, stopping at the first failure. A key without operators fails with
  // datadump_op_not_found until an OpMappingInfo has been loaded, whose senders expect it to succeed.
  Outcome dump(TaskKey key) { return dump(key, key); }
  // With other ids in the files' names. An overflow record is named after the operator that overflowed.
  Outcome dump(TaskKey key, TaskKey named_as);

  // Dumps the tasks of the OpMappingInfo at `address` now, without loading them. `overflowed` is asked only if the
  // message's switch word wants a dump on overflow alone.
  Outcome dump_once(std::uint64_t address, std::uint64_t size, const Delivery& delivery,
                    const std::function<bool()>& overflowed);

  [[nodiscard]] Registry& registry() { return registry_; }

 private:
  Outcome apply_tlv(std::uint64_t address, std::uint32_t size, const Delivery& delivery);
  Outcome apply_mapping(std::uint64_t address, std::uint32_t size, const Delivery& delivery);
  Outcome write(Op op, TaskKey key);

  Capturer capturer_;
  const Environment& environment_ = capturer_.environment();
  Registry registry_;
  std::atomic<bool> has_loaded_mapping_ = false;
};

}  // namespace datadump::capture
