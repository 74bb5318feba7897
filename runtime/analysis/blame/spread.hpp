#pragma once

#include <utility>
#include <vector>

#include "runtime/analysis/rules/cases.hpp"

namespace datadump::analysis {

// How far something wrong goes. A walk along the run links each tensor or operator to those that it passes it on to.
struct Spread {
  std::vector<Reach> reach = {};                                // at first, what each is by itself
  std::vector<std::pair<std::size_t, std::size_t>> links = {};  // from and to, in run order

  // Gives each all that it reaches, and uses up the links.
  void settle() {
    for (; !links.empty(); links.pop_back()) {
      Reach& from = reach[links.back().first];
      const Reach& to = reach[links.back().second];
      from = {from.end || to.end, from.harm || to.harm, from.mismatch || to.mismatch, from.shown || to.shown,
              from.healed_by ? from.healed_by : to.healed_by};
    }
  }
};

}  // namespace datadump::analysis
