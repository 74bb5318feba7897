#include "runtime/kernel/replay/recorded_task.hpp"

#include <algorithm>
#include <map>

#include "runtime/support/tree_walk.hpp"

namespace datadump::replay {
namespace {

namespace fs = std::filesystem;

Result<std::vector<fs::path>> list_tdumps(const fs::path& directory, const WalkOptions& options) {
  Outcome listed;
  const auto keep_first = [&](const Outcome& failed) {
    if (listed) listed = failed;
  };
  std::vector<fs::path> files;
  for (const std::string& path : find_files(directory, options, keep_first)) {
    if (path.ends_with(tdump::kSuffix)) files.emplace_back(path);
  }
  if (!listed) return listed.in(directory.native());
  std::ranges::sort(files);
  return files;
}

}  // namespace

Result<std::vector<tdump::File>> read_operands(const fs::path& directory, const tdump::TaskKey& task, bool are_outputs,
                                               std::optional<std::size_t> count) {
  auto files = list_tdumps(directory, {.recursive = false});
  if (files && files->empty()) files = list_tdumps(directory, {.recursive = true});
  if (!files) return files.error();

  const char* const side = are_outputs ? "output" : "input";
  std::map<std::size_t, tdump::File> by_index;
  for (const fs::path& path : *files) {
    const auto name = tdump::FileName::parse(path.filename().native());
    if (!name || name->role.sequence != task.sequence || name->role.is_output != are_outputs) continue;
    if (name->task_id != task.task_id() && name->task_id != task.task_id(tdump::kOldOpBits)) continue;
    const std::size_t index = name->role.index;
    auto view = tdump::read_file(path);
    // An id that is split the old way may be another task's in the new way. The header tells, if it can be read.
    if (!view && name->task_id != task.task_id()) continue;
    if (!view) return view.error().in(fmt::format("{} {}: {}", side, index, path.native()));
    const tdump::Head& head = view->description.head;
    if (head.origin.function != task.function || head.operation != task.operation) continue;
    if (count && index >= *count) {
      return failure(Status::invalid_param, "{} {} is out of range, because the task has {}: {}", side, index, *count,
                     path.native());
    }
    if (const auto [first, is_new] = by_index.try_emplace(index, std::move(*view)); !is_new) {
      return failure(Status::invalid_param, "two files for {} {}: {} and {}", side, index, first->second.path.native(),
                     path.native());
    }
  }

  std::vector<tdump::File> views;
  for (std::size_t index = 0; index < count.value_or(std::max<std::size_t>(by_index.size(), 1)); ++index) {
    const auto found = by_index.find(index);
    if (found == by_index.end()) {
      return failure(Status::invalid_param, "no file for {} {} in {}", side, index, directory.native());
    }
    views.push_back(std::move(found->second));
  }
  return views;
}

}  // namespace datadump::replay
