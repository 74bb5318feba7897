// What a graph executor calls, so that its users can dump it as they would CANN's. See docs/subscriber.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/capture/capture.hpp"
#include "runtime/executor/config.hpp"
#include "runtime/executor/events.hpp"

namespace datadump::executor {

enum class OperatorId : std::uint32_t {};

struct Report {
  std::vector<std::string> directories;  // <dump_path>/<time>/<device>, for each time that dumping was switched on
  std::uint64_t files = 0;
  std::uint64_t failures = 0;
  std::vector<std::string> reasons;  // of the first ten failures
  std::uint64_t overflows = 0;
  std::string first_overflow;          // such as "conv1 at step 3"
  std::vector<std::string> unmatched;  // a sentence for each name, range or step that matched nothing
};

// One for each executor. It shares nothing with any other.
//
// configure(), switch_off() and fault() may be called from any thread at any time, the others from one thread at a
// time. An event reads the tensors before it returns, so the caller first waits for whatever still writes them.
// Events never throw and never fail: what goes wrong is logged and counted. That includes anything that the
// environment's log, clock, memory or file system throws.
class Subscriber {
 public:
  static constexpr std::size_t kDefaultHistoryBytes = std::size_t{32} << 20;

  // Starts switched off. If the settings are refused, each dump fails with the reason. Exception dump keeps at most
  // `history_bytes` about recent launches.
  explicit Subscriber(Model model, capture::Environment environment = {},
                      std::size_t history_bytes = kDefaultHistoryBytes);
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  ~Subscriber();

  // A step keeps the configuration that it began with. An exception scene starts at once, beside what else is on;
  // the first one stays until switch_off().
  void configure(Config config);
  void switch_off();

  // Once for each operator, at any time before its first launch.
  OperatorId declare(Operator op);

  // Steps count from 0, or on from the last number that was given.
  void begin_step(std::optional<std::uint64_t> number = std::nullopt) noexcept;
  void end_step() noexcept;
  // The number of the step that runs or comes next. Its address is fixed, so a dump info can name it as step counter.
  [[nodiscard]] const std::uint64_t& step() const noexcept;

  // If not, the next launch's tensors will not be looked at, and an empty Launch will do. The events are still due.
  [[nodiscard]] bool needs_tensors(OperatorId op) noexcept;
  void begin_op(OperatorId op, const Launch& launch) noexcept;
  void end_op(OperatorId op, const Launch& launch) noexcept;
  // Stands for both events of every operator that was declared with this `static_task`. An unknown task is fine.
  void end_static_task(TaskKey task, std::optional<bool> overflowed = std::nullopt) noexcept;

  // For what the executor should have dumped and could not: counts a failure, and marks the run as incomplete.
  void lose(std::string_view what, std::string_view reason) noexcept;

  // Returns the path of the exception dump, if one was written.
  std::optional<std::string> fault(const Fault& fault) noexcept;

  // Returns when readers can see all that was dumped so far, as a whole run.
  void flush() const noexcept;
  [[nodiscard]] std::uint64_t failures() const;
  [[nodiscard]] Report report() const;
  // The same, for the end of a run: it first waits until all is written, and then logs what matched nothing and how
  // many dumps failed.
  Report finish() const;  // NOLINT(modernize-use-nodiscard)

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace datadump::executor
