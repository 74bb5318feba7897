#include "runtime/store/run.hpp"

#include <algorithm>
#include <queue>
#include <span>

#include "runtime/support/sources.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {

Result<std::vector<const Dump*>> select(const Run& run, const Filter& filter) {
  std::vector<const Dump*> kept;
  for (const Dump& dump : run.dumps) {
    const auto keeps_tensor = [&](const Tensor& tensor) { return filter.keeps(tensor); };
    if (filter.keeps(dump) && (dump.tensors.empty() || std::ranges::any_of(dump.tensors, keeps_tensor)))
      kept.push_back(&dump);
  }
  if (!kept.empty()) return kept;
  return none_selected(run.path, run.dumps.size() + run.dumps_of_other_steps);
}

Outcome none_selected(const std::filesystem::path& path, std::size_t dumps) {
  return failure(Status::invalid_param, "{}: the filters match none of its {}", path.native(), counted(dumps, "dump"));
}

std::vector<const Dump*> in_run_order(const std::vector<const Dump*>& dumps) {
  using Dumps = std::span<const Dump* const>;
  std::vector<Dumps> lanes;
  // The dumps of a lane stand together, since its steps are directories side by side.
  const auto parent = [](const Dump* dump) {
    const std::string_view directory = dump->place->directory;
    return dump->place->step ? directory.substr(0, directory.rfind('/') + 1) : directory;
  };
  for (std::size_t i = 0; i < dumps.size(); ++i) {
    const bool continues =
        i > 0 && (dumps[i]->place == dumps[i - 1]->place || parent(dumps[i]) == parent(dumps[i - 1]));
    if (!continues) lanes.emplace_back();
    lanes.back() = Dumps(dumps).subspan(i - lanes.back().size(), lanes.back().size() + 1);
  }

  const auto is_later = [](Dumps a, Dumps b) {
    return std::pair(a[0]->time_us, a.data()) > std::pair(b[0]->time_us, b.data());
  };
  std::priority_queue waiting(is_later, std::move(lanes));
  std::vector<const Dump*> ordered;
  ordered.reserve(dumps.size());
  while (!waiting.empty()) {
    const Dumps lane = waiting.top();
    waiting.pop();
    ordered.push_back(lane[0]);
    if (lane.size() > 1) waiting.push(lane.subspan(1));
  }
  return ordered;
}

std::vector<std::string> notes_of(const Run& run) {
  std::vector<std::string> notes = run.notes;
  for (const std::string& stray : run.skipped_files) notes.push_back(fmt::format("skipped {}: not a dump", stray));
  const auto follows_unseen = [](const Dump& dump) { return dump.call && dump.call->follows_unseen; };
  if (const auto first = std::ranges::find_if(run.dumps, follows_unseen); first != run.dumps.end()) {
    notes.push_back(
        fmt::format("the run lacks kernels that were compiled or launched past the dispatcher, as before {}",
                    operator_text(*first)));
  }
  return notes;
}

void add_to_sources(const Dump& dump) {
  Sources& sources = *Sources::current();
  if (dump.file) sources.add(*dump.file);
  for (const Tensor& tensor : dump.tensors) {
    if (tensor.storage.file && tensor.storage.file != dump.file) sources.add(*tensor.storage.file);
  }
}

std::vector<std::string> problems_of(const Run& run, const std::vector<const Dump*>& dumps, const Filter& filter) {
  std::vector<std::string> problems = run.errors;
  for (const Dump* dump : dumps) {
    if (!dump->problem.empty()) problems.push_back(problem_text(*dump));
    for (const Tensor& tensor : dump->tensors) {
      if (!tensor.problem.empty() && filter.keeps(tensor)) problems.push_back(problem_text(*dump, tensor));
    }
  }
  return problems;
}

}  // namespace datadump::store
