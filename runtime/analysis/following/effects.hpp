// What an error of the run does to the results, by adding it to the reference and running that again.
#pragma once

#include "runtime/analysis/following/follower.hpp"

namespace datadump::analysis::following {

// Errors are relative, over the elements of the reference's results that the run has, or must have.
class Effects {
 public:
  Effects(Ledger& ledger, const Replay& replay);

  // Gives their common effect to the matches of this kind whose values have the name of `value`, in all steps.
  void weigh(Match::Kind kind, Id value);

 private:
  [[nodiscard]] double error_of(Floats results) const;

  Ledger& ledger_;
  const Replay& replay_;
  std::vector<Part> wanted_;
  std::optional<std::vector<float>> exact_;
};

}  // namespace datadump::analysis::following
