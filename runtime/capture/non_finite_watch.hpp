// Chooses, from their statistics, the few operators whose tensors are worth keeping.
#pragma once

#include <array>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/capture/record.hpp"

namespace datadump::capture {

// Safe to use from any thread.
class NonFiniteWatch {
 public:
  // For each of NaN, +Inf and -Inf. They are counted apart, so that masks cannot use up what a NaN will need.
  static constexpr std::size_t kOperatorsPerKind = 3;

  // Takes each record of statistics. True if the operator is among the first whose outputs have a worse kind than its
  // inputs, as a softmax has that turns a mask's -Inf into NaN. If the record has no inputs, that is assumed of the
  // first in a step to show each kind. An operator is chosen once for each kind.
  bool chooses(const Record& statistics, std::string_view op_name);

 private:
  static constexpr std::size_t kKinds = 3;

  std::mutex mutex_;
  std::array<std::vector<std::string>, kKinds> chosen_;
  std::array<std::string, kKinds> last_seen_in_;  // the directory of a step
};

}  // namespace datadump::capture
