#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/store/run.hpp"

namespace datadump::analysis {

// Gives the directories of two runs keys that are equal if their dumps belong together.
//
// A part of a Place counts only if it can tell directories apart. So a run on device 0 pairs with one on device 3,
// every rank pairs with a golden run of one, and every step of a run with golden files that have no step.
class PlaceKeys {
 public:
  PlaceKeys(const store::Run& actual, const store::Run& golden);

  // For a place of either run.
  [[nodiscard]] const std::string& of(const store::Place* place) const { return keys_.at(place); }

  // What was left out of the keys although it differs.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::unordered_map<const store::Place*, std::string> keys_;
  std::vector<std::string> notes_;
};

}  // namespace datadump::analysis
