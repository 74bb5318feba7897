// Holds a run of any implementation against a reference that is running now. They are paired by their values, and the
// reference goes on from the run's, so each value has only the error that the run has added since the last.
// docs/check-run.md has the method.
#pragma once

#include "runtime/analysis/blame/compare.hpp"
#include "runtime/analysis/following/ledger.hpp"

namespace datadump::analysis::following {

// Some elements of a value, by their offsets in its Lanes.
struct Part {
  Id value;
  std::vector<std::int64_t> offsets;
  std::vector<float> numbers;
};

// A weight of the reference.
struct Weight {
  std::string name;
  Lanes values;  // it has only the first
};

// What must still be asked of the reference, once it has ended.
struct Replay {
  // The elements of its results that `wanted` points at, end to end, if the numbers of `errors` are added on the way.
  // Empty if it cannot be run again.
  std::function<std::vector<float>(const std::vector<Part>& wanted, const std::vector<Part>& errors)> results;
  // Those that the operator of a value has read. They stay valid until the next call.
  std::function<std::vector<Weight>(Id value)> weights;
};

// For one thread at a time.
class Follower {
 public:
  Follower(store::Run run, const Progress& progress);

  // Takes the next value of the reference, and returns its number. Unless it `rounds`, it only moves numbers. It
  // changes `lanes`.
  Id offer(Value value, const Lanes& lanes, bool rounds);
  // Whether its lanes kOwn and kLed differ.
  [[nodiscard]] bool has_parted(Id value) const { return !ledger_.values[value].pending.empty(); }
  // The reference has returned this value. If it `is_required`, the run must have it.
  void note_result(Id value, const Lanes& lanes, bool is_required);
  // As choices_from().
  [[nodiscard]] std::vector<std::int64_t> choices(Id value, std::size_t rows, std::size_t count) const;

  [[nodiscard]] double unit() const;
  // Whether the run has a softmax for each head and token.
  [[nodiscard]] bool has_attention_in_parts() const;
  [[nodiscard]] const store::Run& run() const { return run_; }
  // How much of the run is paired, of how much.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> progress() const {
    return {ledger_.paired_windows, ledger_.windows.size() + 1};
  }
  [[nodiscard]] Comparison finish(const Replay& replay, bool allow_unpaired, const Progress& progress);

 private:
  store::Run run_;
  Ledger ledger_;
  Jitter jitter_;
};

}  // namespace datadump::analysis::following
