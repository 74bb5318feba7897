// One configuration at work on one model, from when it is switched on until it is switched off or replaced.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/executor/overflow.hpp"
#include "runtime/executor/selection.hpp"
#include "runtime/executor/writer.hpp"

namespace datadump::executor {

struct OverflowTally {
  std::uint64_t count = 0;
  std::string first;  // such as "conv1 at step 3"
};

// Operators are numbered in the order in which they are added. For one thread at a time.
class Session {
 public:
  // All the references must outlive it. `time_us` names the directory.
  Session(Config config, std::uint64_t time_us, const Model& model, Writer& writer, OverflowTally& overflows);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() = default;

  void add(const Operator& op);

  void begin_step(std::uint64_t step);
  void end_step();

  [[nodiscard]] bool may_dump(std::size_t op) const;
  [[nodiscard]] bool selects(std::size_t op) const { return is_selected(states_[op]); }
  void select_for_step(std::size_t op) { states_[op].selected_during = steps_begun_; }
  // `ran` says that it is too late to look at the inputs.
  void begin(std::size_t op, const Launch& launch, bool ran);
  void end(std::size_t op, const Launch& launch);

  // Counts a dump of the model as failed, and leaves a mark.
  void lose(std::string_view what, std::string_view reason) noexcept { writer_.lose(step_destination(), what, reason); }

  [[nodiscard]] const std::string& directory() const { return run_directory_; }
  // A sentence for each name, range and step of the configuration that has matched nothing.
  [[nodiscard]] std::vector<std::string> unmatched() const;

 private:
  struct State {
    const Operator* op;
    Choice choice;
    Role role;
    bool overwrites_inputs;
    bool launched = false;
    bool inputs_dumped = false;
    std::uint64_t selected_during = 0;  // a value of `steps_begun_`
  };

  [[nodiscard]] bool is_on_for(const State& state) const;
  [[nodiscard]] bool is_selected(const State& state) const;
  [[nodiscard]] capture::Destination step_destination() const {
    return {.directory = model_directory_, .known_step = step_, .root = config_.path};
  }
  [[nodiscard]] capture::Op describe(const State& state, const Launch& launch, const Slice* slice) const;

  void dump(const State& state, std::string_view name, const Launch& launch, TaskKey task, Wanted wanted);
  void dump_watched(const State& trigger, TaskKey task);
  void save_inputs(std::size_t op, const Launch& launch);
  void dump_if_overflowed(std::size_t op, const Launch& launch);

  const Config config_;
  const Model& model_;
  Writer& writer_;
  OverflowTally& overflows_;
  const Selection selection_;
  RangeTracker ranges_;
  const std::string run_directory_;
  const std::string model_directory_;
  std::vector<State> states_;

  std::uint64_t steps_begun_ = 0;
  std::uint64_t step_ = 0;
  bool in_step_ = false;
  bool step_passes_ = false;
  std::vector<bool> span_reached_;

  std::map<std::size_t, std::vector<Tensor>> watched_outputs_;  // by operator, where they are known
  std::map<std::size_t, SavedInputs> saved_inputs_;
};

// The launch's own ids, or those that stand in for them.
inline TaskKey task_of(std::size_t op, const Launch& launch) {
  return launch.task.value_or(TaskKey{0, static_cast<std::uint32_t>(op)});
}

}  // namespace datadump::executor
