// The capture path with the settings of an Environment: Op -> Record -> Sink.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "runtime/capture/capture.hpp"

namespace datadump::capture {

struct Record;

// Safe to use from any thread. It is flushed when it is destroyed, and when the process exits; a failure is then
// logged.
//
// A forked child may use it too, and gets a pack and a budget of its own. Since such a child often ends without running
// destructors, each of its dumps is flushed at once.
class Capturer {
 public:
  explicit Capturer(Environment environment);
  Capturer(const Capturer&) = delete;
  Capturer& operator=(const Capturer&) = delete;
  ~Capturer();

  [[nodiscard]] const Environment& environment() const { return environment_; }
  // Why the settings cannot be followed, if they cannot. Each capture() then fails with this.
  [[nodiscard]] const Outcome& refusal() const { return refusal_; }

  // Returns as Sink::store() does; also nothing if the step is filtered out or the operator is skipped as empty.
  Result<std::optional<std::string>> capture(Op op, TaskKey key);
  // Leaves the mark of a lost dump, as a capture() that fails does, for a dump that did not come that far.
  void give_up(const Destination& destination, const Outcome& why);

  // Returns when all that this process has captured is written.
  Outcome flush();
  // How many files this process has written, those in packs included.
  [[nodiscard]] std::uint64_t files() const;

 private:
  struct Output;

  Result<Output*> output();
  [[nodiscard]] Output* output_if_made() const;
  Result<std::optional<std::string>> store(Op op, TaskKey key, Output& output);
  Outcome add_tensors(Op op, TaskKey key, Record begun, Output& output);

  const Environment environment_;
  const std::uint64_t generation_;  // of the process that made it
  Settings settings_;
  Outcome refusal_;
  // Owned, unless a parent process made it: its locks and its thread then belong to threads that are not here.
  std::atomic<Output*> output_ = nullptr;
};

}  // namespace datadump::capture
