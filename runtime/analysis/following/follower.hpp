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

// What the reference must still be asked, for the answer.
struct Questions {
  std::vector<Id> stretch;  // its values for the culprit, whose weights are to be checked
  // Each is the error that one operator of the run adds. What does it alone do to the result?
  std::vector<std::vector<Part>> errors;
  std::vector<Part> results;  // as the run has them
};

// A weight of the reference.
struct Weight {
  std::string name;
  Lanes values;  // it has only the first
};

struct Answers {
  std::vector<Weight> weights = {};
  // Relative to the reference's results: the run's error in them, and the effect of each of Questions::errors.
  double final_error = 0;
  std::vector<double> effects = {};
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

  [[nodiscard]] double unit() const;
  [[nodiscard]] const store::Run& run() const { return run_; }
  // How much of the run is paired, of how much.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> progress() const {
    return {ledger_.paired_windows, ledger_.windows.size() + 1};
  }
  // These two end the following.
  [[nodiscard]] Questions questions() const;
  [[nodiscard]] Comparison finish(const Answers& answers, bool allow_unpaired) const;

 private:
  store::Run run_;
  Ledger ledger_;
  Jitter jitter_;
};

}  // namespace datadump::analysis::following
