#include "runtime/store/restarts.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "runtime/store/import/importers.hpp"

namespace datadump::store {
namespace {

// Of whole tasks, earliest first. A task's statistics and its tensors count once.
std::vector<Launch> launches_in(const Directory& step) {
  std::vector<Launch> launches;
  const auto add = [&](std::string_view name) {
    if (const auto launch = Launch::in(name); launch && launch->task) launches.push_back(*launch);
  };
  for (const UnreadFile& file : step.files) add(file.name());
  for (const PackedRecords& records : step.packs) std::ignore = records.for_each_name(add);  // reading reports it
  const auto key = [](const Launch& launch) { return std::pair(launch.time_us, launch.task); };
  std::ranges::sort(launches, {}, key);
  launches.erase(std::unique(launches.begin(), launches.end(), [&](auto& a, auto& b) { return key(a) == key(b); }),
                 launches.end());
  return launches;
}

// The last time that a step began.
struct Beginning {
  std::uint64_t time_us;
  std::uint64_t last_before_us;  // of the dump before it
  std::size_t earlier;           // how often it had begun before
  bool repeats_a_task;           // even so
};

std::optional<Beginning> last_beginning(const Directory& step) {
  if (step.files.empty() && step.packs.size() == 1 && !step.packs[0].begins_again()) return std::nullopt;
  const std::vector<Launch> launches = launches_in(step);
  std::size_t last = 0;
  std::size_t earlier = 0;
  for (std::size_t i = 1; i < launches.size(); ++i) {
    if (launches[i].task == launches[0].task) last = i, ++earlier;
  }
  if (last == 0) return std::nullopt;
  std::unordered_set<std::uint64_t> tasks;
  for (const Launch& launch : std::span(launches).subspan(last)) tasks.insert(*launch.task);
  return Beginning{launches[last].time_us, launches[last - 1].time_us, earlier, tasks.size() < launches.size() - last};
}

// Their paths can look the same, but a classic model may loop, and without a step counter runs in one directory.
bool has_classic_files(const Directory& step) {
  std::vector<Dump> dumps;
  const auto is_task = [](const UnreadFile& file) { return Launch::in(file.name()).has_value(); };
  if (const auto file = std::ranges::find_if(step.files, is_task); file != step.files.end()) {
    dumps = read_dumps(*file, /*must_be_dump=*/false);
  } else if (!step.packs.empty()) {
    std::ignore = step.packs[0].read(dumps);
  }
  return std::ranges::any_of(dumps, &Dump::is_classic);
}

}  // namespace

Restart find_restart(std::span<Directory* const> steps) {
  std::vector<std::pair<std::size_t, Beginning>> again;  // by step
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (const auto beginning = last_beginning(*steps[i])) again.emplace_back(i, *beginning);
  }
  if (again.empty() || has_classic_files(*steps[again[0].first])) return {};
  const auto has_one_run_in_each_pack = [](const Directory* step) {
    return step->files.empty() && std::ranges::none_of(step->packs, &PackedRecords::begins_again);
  };
  if (std::ranges::all_of(steps, has_one_run_in_each_pack)) return {Restart::Kind::by_pack};

  std::uint64_t old_us = 0;  // of the last dump that is known to be old
  for (const auto& [step, beginning] : again) old_us = std::max(old_us, beginning.last_before_us);
  const auto newest = std::ranges::find_if(again, [&](const auto& each) { return each.second.time_us > old_us; });
  // An earlier step that began as often was not left out by the newest run: that one began before the older had ended.
  const auto is_mixed = [&](const auto& each) {
    const auto& [step, beginning] = each;
    if (beginning.time_us > old_us) return beginning.repeats_a_task;
    return step < newest->first && beginning.earlier >= newest->second.earlier;
  };
  if (newest == again.end() || std::ranges::any_of(again, is_mixed)) return {Restart::Kind::mixed};

  // The older run may have gone on to further steps, and the newest may have begun with earlier ones.
  const std::uint64_t new_us = newest->second.time_us;
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i]->from_us = i < newest->first ? old_us + 1 : new_us;
  return {Restart::Kind::by_time, old_us + (new_us - old_us) / 2 + 1};
}

}  // namespace datadump::store
