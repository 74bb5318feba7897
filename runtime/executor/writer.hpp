// The way from a Launch to the capture path, and the tally of what came of it.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/capture/capture.hpp"
#include "runtime/capture/capturer.hpp"
#include "runtime/executor/config.hpp"
#include "runtime/executor/events.hpp"

namespace datadump::executor {

// Which tensors of a launch to take.
struct Wanted {
  bool inputs = true;
  bool outputs = true;
  std::span<const Position> except{};
};

// The tensor as the capture path takes it, or nothing if it is absent.
std::optional<capture::Tensor> to_capture(const Tensor& tensor, Position position);

// Inputs first. With `slice`, they have its addresses and sizes; that fails unless it has a region for each tensor.
Result<std::vector<capture::Tensor>> tensors_of(const Launch& launch, const Wanted& wanted, const Slice* slice);

// Calls `visit` with each slice, or once with null if there is none.
template <class Visit>
void for_each_slice(const Launch& launch, Visit visit) {
  if (launch.slices.empty()) visit(static_cast<const Slice*>(nullptr));
  for (const Slice& slice : launch.slices) visit(&slice);
}

struct Tally {
  std::uint64_t files = 0;
  std::uint64_t failures = 0;
  std::vector<std::string> reasons;  // of the first failures
};

// Safe to use from any thread.
class Writer {
 public:
  static constexpr std::size_t kMaxReasons = 10;

  explicit Writer(capture::Environment environment) : capturer_(std::move(environment)) {}

  // Returns the path of the file or the pack, if one was written; with a buffer, that of its directory.
  std::optional<std::string> write(capture::Op op, TaskKey task);
  // For a process that may be about to end: it flushes, and then writes a file whatever the settings say.
  std::optional<std::string> write_at_once(capture::Op op, TaskKey task);
  // Returns when all dumps are written or counted as failures.
  void flush();
  // Counts it. The first few are also logged: a full disk must not flood the log.
  void fail(std::string_view what, std::string_view reason) noexcept;
  // The same for a dump that did not come as far as write(), which also leaves a mark.
  void lose(const capture::Destination& destination, std::string_view what, std::string_view reason) noexcept;

  [[nodiscard]] const capture::Environment& environment() const { return capturer_.environment(); }
  [[nodiscard]] Tally tally() const;

 private:
  std::optional<std::string> path_or_fail(std::string_view what, Result<std::optional<std::string>> path);

  capture::Capturer capturer_;
  mutable std::mutex mutex_;
  Tally tally_;  // without the files of `capturer_`
};

}  // namespace datadump::executor
