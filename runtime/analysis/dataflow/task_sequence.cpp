#include "runtime/analysis/dataflow/task_sequence.hpp"

#include <algorithm>
#include <vector>

namespace datadump::analysis {

TaskSequence::TaskSequence(std::span<const store::Dump* const> step) {
  std::vector<const store::Dump*> tasks;
  std::ranges::copy_if(step, std::back_inserter(tasks), [](const store::Dump* dump) {
    return dump->task_id && dump->problem.empty();  // a damaged file hides what its task wrote
  });
  std::ranges::sort(tasks, {}, [](const store::Dump* dump) { return std::pair(dump->stream_id, dump->task_id); });
  stretches_.reserve(tasks.size());
  for (std::size_t i = 0, stretch = 0; i < tasks.size(); ++i) {
    const bool follows =
        i > 0 && tasks[i]->stream_id == tasks[i - 1]->stream_id && *tasks[i]->task_id - *tasks[i - 1]->task_id <= 1;
    has_loop_ = has_loop_ || (follows && tasks[i]->task_id == tasks[i - 1]->task_id);
    stretches_[tasks[i]] = stretch += follows ? 0 : 1;
  }
}

bool TaskSequence::has_no_gap(const store::Dump& first, const store::Dump& second) const {
  const auto a = stretches_.find(&first);
  const auto b = stretches_.find(&second);
  // On the way back to the start of a loop, tasks on either side of the stretch may have run.
  return a != stretches_.end() && b != stretches_.end() && a->second == b->second &&
         (first.task_id <= second.task_id || !has_loop_);
}

}  // namespace datadump::analysis
