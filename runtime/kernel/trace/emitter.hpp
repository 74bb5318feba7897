// The writing side of a log.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "runtime/kernel/trace/operands.hpp"

namespace datadump::trace {

// Writes messages as PyPTO's host simulation does, each under a line with the time in UTC and the thread.
// Numbers are written whole, where PyPTO cuts them to 32 bits. Any thread may call it, if that goes for the sink.
class Emitter {
 public:
  // Gets all the lines of a call at once.
  using Sink = std::function<Outcome(std::string_view lines)>;

  explicit Emitter(Sink sink) : sink_(std::move(sink)) {}

  // Its name, its workspace and its expression table.
  Outcome instance(const RootInstance& instance) const;
  // The start, the attribute list and the operands. Nothing is written if these cannot be resolved.
  Outcome start(const RootInstance& instance, const Operation& operation, std::uint32_t core) const;
  Outcome finish(const RootInstance& instance, const Operation& operation, std::uint32_t core) const;

 private:
  Sink sink_;
};

}  // namespace datadump::trace
