// What is known so far of a run that is being followed.
#pragma once

#include <memory>
#include <set>

#include "runtime/analysis/following/sheets.hpp"
#include "runtime/analysis/following/value.hpp"
#include "runtime/analysis/measure/judgement.hpp"
#include "runtime/analysis/measure/types.hpp"

namespace datadump::analysis::following {

// An operator of the reference, by one of its results.
struct Value {
  std::string name, type, source;
  std::vector<Id> parents = {};  // the values that it read
  bool reads_matrix = false;     // as a weight
  bool is_noisy =
      false;  // it stems from a weight or an input; a sound run keeps the rest, such as rotary angles, in float32
  bool is_random = false;

  Shape shape = {};
  std::uint64_t width = 0;
  std::vector<Id> matches = {};
  std::vector<Id> pending = {};  // the accusations that have led its lanes apart
  bool is_result = false;
  bool is_required = false;  // a result that the run must have
};

// Some elements of a line of the run, and the same of a line of a value.
struct Segment {
  Id line;  // an original
  Id start, length;
  Id row, from;  // in the value's Form
  float score = 0;
  float distance = 0;  // from the lane kOwn
};

// What a sheet and a value have in common.
struct Match {
  enum Kind : std::uint8_t {
    sound,
    followed,  // it is sound, given the accused values before it
    lossy,     // it is near, and was made from quantised values
    accused,
  };

  Kind kind;
  Id sheet, value;
  std::shared_ptr<const Form> form;
  std::vector<Segment> segments = {};
  Misfit misfit = {};
  std::size_t windows = 0;   // of the run, for which it is the best word so far
  Judgement judgement = {};  // if it has any
  // Of one that is lossy or accused: what the reference has in the place of the segments.
  std::vector<float> expected = {};
  std::vector<bool> is_beyond_noise = {};  // for each of those, going by its window
  // Of an accusation: whether the run went on from these values as the reference does, once that has shown.
  std::optional<bool> is_confirmed = {};
  std::optional<double> effect = {};  // the relative error that it alone gives the results, if that was measured
};

// A line of all sheets of a group.
struct Owner {
  Id group, line;
  const store::Place* place;
  // Where the row began in the line when they last paired, and how long that was. Heads lie side by side in one.
  std::int64_t shift = 0;
  Id width = 0;
  bool is_kept = false;     // it is a copy from another step, as in a cache
  bool is_padding = false;  // so is its row; the line pairs where it fits, and is not judged

  bool operator==(const Owner& other) const { return group == other.group && line == other.line; }
};

// The values of one call of the model that have so many rows, in one order.
struct Rows {
  std::uint64_t call;
  std::size_t height;
  std::int64_t token_stride = 1;

  auto operator<=>(const Rows&) const = default;
};

// Which lines of the run are which row of the reference's values. It goes by the latest that paired, so another request
// that has the same token owns its row only until their contexts differ.
class Owners {
 public:
  explicit Owners(std::size_t groups) : owned_(groups) {}

  [[nodiscard]] std::span<const Owner> of(Rows rows, Id row) const;
  // `sheet` is the one that has paired.
  void add(Rows rows, Id row, const Owner& owner, Id sheet);
  void drop(Rows rows, Id row, const Owner& owner);
  // Whether it has ever owned a row: of any values, or of these.
  [[nodiscard]] bool knows(Id group) const { return !owned_[group].empty(); }
  [[nodiscard]] bool knows(Id group, Rows rows) const { return seen_.contains({group, rows}); }
  // Whether it owns one now, and so is neither padding nor another request's; and has done so since that sheet.
  [[nodiscard]] bool is_ours(Id group, Id line, Id since = LineIndex::kNone) const {
    return line < owned_[group].size() && owned_[group][line].rows > 0 && owned_[group][line].since <= since;
  }
  [[nodiscard]] bool has_any(const store::Place* place) const {
    return by_place_.contains(place) && by_place_.at(place) > 0;
  }
  [[nodiscard]] bool is_empty() const { return seen_.empty(); }

 private:
  struct Tenure {
    std::uint32_t rows = 0;
    Id since = 0;
  };

  std::map<Rows, std::vector<std::vector<Owner>>> rows_;
  std::vector<std::vector<Tenure>> owned_;  // by group and line
  std::set<std::pair<Id, Rows>> seen_;
  std::unordered_map<const store::Place*, std::size_t> by_place_;
};

struct Ledger {
  Sheets sheets;
  std::vector<Value> values = {};
  std::vector<Match> matches = {};
  Owners owners{sheets.groups};
  // For each window of the run, the best of its matches.
  std::vector<Id> windows = std::vector<Id>(sheets.lines.windows(), LineIndex::kNone);
  std::map<Token, Owner> tokens = {};  // where each was first found
  Batch prompt = {};                   // the latest call that began its sequences
  std::set<Id> results = {};           // the sheets that pair with a result
  std::map<Id, Form> lost = {};        // the required results that pair with nothing
  std::set<const Sheet*> stale = {};   // a line of theirs is another value than the rest
  std::uint64_t paired_windows = 0;
  std::optional<double> final_error = {};  // of the run's results, once an effect was measured

  [[nodiscard]] std::span<Id> windows_of(const Segment& segment) {
    return std::span(windows).subspan(sheets.lines.line(segment.line).first_window + segment.start / kWindow,
                                      windows_in(segment.length));
  }
  [[nodiscard]] Floats values_of(const Segment& segment) const {
    return sheets.lines.values(segment.line).subspan(segment.start, segment.length);
  }
  // Whether the results are the same with its error as without.
  [[nodiscard]] bool is_idle(const Match& match) const {
    return match.effect && *match.effect < kLeastEffect * rounding_unit(sheets.coarsest);
  }
  // Whether nothing in a window, by its entry above, is in doubt.
  [[nodiscard]] bool is_settled(Id match) const {
    return match != LineIndex::kNone &&
           (matches[match].kind != Match::accused || matches[match].is_confirmed == false || is_idle(matches[match]));
  }
  // Whether that holds for all of its lines that are ours. Another request's are never looked at.
  [[nodiscard]] bool is_sound(const Sheet& sheet) const;
  // `start` and the sheets behind it in its step, as far as the nearest sound ones, in run order.
  [[nodiscard]] std::vector<Id> stretch_to(Id start, std::size_t most = SIZE_MAX) const;
};

}  // namespace datadump::analysis::following
