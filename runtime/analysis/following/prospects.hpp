// What in a run may be one value of the reference.
#pragma once

#include "runtime/analysis/following/ledger.hpp"

namespace datadump::analysis::following {

struct Prospect {
  Segment segment;
  // By lane: kOwn and kLed.
  std::array<Misfit, 2> misfits = {};
  std::array<double, 2> distances = {}, scores = {};
  bool is_piece = false;   // of an overlap that does not fit as a whole
  bool is_forced = false;  // only its place in a sheet speaks for it

  [[nodiscard]] double score(Lane lane) const { return scores[lane]; }
  [[nodiscard]] bool is_close() const { return std::min(score(kOwn), score(kLed)) <= kLineSlack; }
  [[nodiscard]] double least_distance() const { return std::min(distances[kOwn], distances[kLed]); }
};

// A row of the value that a sheet should have, going by the places of its other lines.
struct Due {
  Id sheet, row;
};

class Prospects {
 public:
  // Unless it `is_thorough`, a few lines must show that the search is worth while.
  Prospects(const Ledger& ledger, const Lanes& value, const Form& form, bool is_thorough);
  // For a value that is too short to be looked up: the sheets of its size that were made from something that paired.
  void add_short_sheets();

  [[nodiscard]] const std::vector<Prospect>& all() const { return all_; }
  [[nodiscard]] const std::vector<Due>& due() const { return due_; }
  // What the run has in the place of padding, where that does not fit.
  [[nodiscard]] const std::vector<Segment>& other_padding() const { return other_padding_; }
  // Of a row that has a prospect.
  [[nodiscard]] const Expectation& expectation(Id row) const { return *expectations_[row]; }

 private:
  std::vector<LineIndex::Hit> hits_for(Id row);
  [[nodiscard]] bool is_owner(Id line, Id row) const;
  const Expectation& expect(Id row);
  void add(Id row, const LineIndex::Hit& hit, bool is_forced);
  void add_pieces(const Prospect& whole, Lane lane);
  void drop_stray_pieces();
  void add_by_neighbours();
  void drop_chance_lines();
  void add_by_order();
  void add_by_owners();
  [[nodiscard]] Prospect measured(const Segment& segment) const;

  const Ledger& ledger_;
  const Lanes& value_;
  const Form& form_;
  std::vector<Prospect> all_;
  std::vector<Due> due_;
  std::vector<Segment> other_padding_;
  std::vector<std::optional<Expectation>> expectations_;
  std::map<std::pair<Id, LineIndex::Hit>, bool> is_listed_;  // for each row and hit that was tried
  std::vector<float> own_, led_;
};

}  // namespace datadump::analysis::following
