// Which operators and tensors of one model a Config selects.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "runtime/executor/config.hpp"
#include "runtime/executor/events.hpp"

namespace datadump::executor {

// All that can be said of an operator before it runs. It is worked out once, so a launch looks up no name.
struct Choice {
  bool listed = false;
  bool bounds_range = false;  // it is the begin or the end of one
  bool watched = false;
  bool triggers_watcher = false;
};

// Follows the ranges through the launches of a step. Allocates nothing after its construction.
class RangeTracker {
 public:
  // `ranges` must outlive it.
  explicit RangeTracker(std::span<const Range> ranges);

  void start_step();
  // Whether this launch is in a range.
  bool advance(const std::string& name, bool bounds_range) {
    return bounds_range || closed_ > 0 ? advance_all(name) : open_ > 0;
  }
  [[nodiscard]] bool any_open() const { return open_ > 0; }

  // A sentence for each range that has not yet run from its begin to its end.
  [[nodiscard]] std::vector<std::string> complaints() const;

 private:
  enum class State { idle, open, closed, dead };
  struct Tracked {
    const Range* range;
    State state = State::idle;
    bool ever_opened = false;
    bool ever_closed = false;
    bool ever_reversed = false;
  };

  bool advance_all(std::string_view name);

  std::vector<Tracked> ranges_;
  std::size_t open_ = 0;
  std::size_t closed_ = 0;
};

class Selection {
 public:
  // `config` must outlive it.
  Selection(const Config& config, const Model& model);

  [[nodiscard]] Choice choose(const Operator& op) const;
  [[nodiscard]] std::vector<Position> blacklisted(const Operator& op) const;
  [[nodiscard]] std::span<const Range> ranges() const { return ranges_; }
  // The model's name in paths.
  [[nodiscard]] const std::string& directory_name() const { return directory_name_; }

  // A sentence for each name in the configuration that none of these operators has.
  [[nodiscard]] std::vector<std::string> unmatched(std::span<const Operator* const> launched) const;

 private:
  using Names = std::unordered_set<std::string_view>;

  const Config& config_;
  std::string model_name_;
  std::string directory_name_;
  std::vector<const Entry*> entries_;  // those for every model, or for one of this model's names
  std::span<const Range> ranges_;
  bool lists_all_ = false;
  std::vector<std::string_view> layer_list_;
  Names layers_;
  Names range_bounds_;
  Names watched_;
};

}  // namespace datadump::executor
