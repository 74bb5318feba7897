#include "runtime/store/repeated_runs.hpp"

#include <map>
#include <tuple>

namespace datadump::store {
namespace {

std::string several_runs_text(const Run& run, std::string_view sign) {
  return fmt::format("{} holds more than one run, which are taken as one: {}", run.path.native(), sign);
}

}  // namespace

void note_repeated_step(const Run& run, std::vector<std::string>& notes) {
  using Number = std::optional<std::uint64_t>;
  std::map<std::tuple<std::string_view, Number, std::string_view, Number, Number>, const Place*> seen;
  for (const auto& place : run.places) {
    const auto [earlier, is_new] =
        seen.emplace(std::tie(place->prefix, place->device, place->model, place->model_id, place->step), place.get());
    if (is_new || !place->step) continue;
    return notes.push_back(
        several_runs_text(run, fmt::format("{} and {} are the same step; name the directory of one run",
                                           earlier->second->directory, place->directory)));
  }
}

// Such a model runs each task once in a step.
void note_repeated_task(const Run& run, std::vector<std::string>& notes) {
  const auto task_of = [](const Dump& dump) { return std::tie(dump.task_id, dump.stream_id, dump.op_name); };
  const Dump* first = nullptr;
  for (const Dump& dump : run.dumps) {
    const bool is_task = dump.task_id && !dump.thread_id && dump.problem.empty() && !dump.is_overflow_record() &&
                         (dump.kind == FileKind::nano || dump.kind == FileKind::statistics);
    if (!is_task || !dump.place->step || dump.place->device) continue;
    if (first == nullptr || first->place != dump.place) first = &dump;
    if (task_of(*first) == task_of(dump) && first->name != dump.name)
      return notes.push_back(
          several_runs_text(run, fmt::format("step {} begins again with {}", *dump.place->step, dump.name)));
  }
}

}  // namespace datadump::store
