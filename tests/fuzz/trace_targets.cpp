#include <stdexcept>
#include <tuple>

#include "runtime/kernel/trace/describe.hpp"
#include "runtime/kernel/trace/log_reader.hpp"
#include "runtime/kernel/trace/log_scanner.hpp"
#include "runtime/kernel/trace/timeline.hpp"
#include "tests/fuzz/target.hpp"

namespace datadump::fuzz {
namespace {

// Whatever one of the files says goes through every analysis. The other side is made to fit it.
void analyse_trace(trace::Recording recording) {
  if (!recording.topology) {
    recording.topology.emplace();
    for (const trace::Task& task : recording.tasks) {
      const auto id = id_of(task.key, recording.layout).value_or(0);
      recording.topology->push_back({task.key.device_task, id, {id + 2}});
    }
  }
  recording.layout = find_id_layout(*recording.topology, recording.tasks);
  trace::Notes notes;
  const trace::RaceReport report = find_races(recording.batches(notes), 100);
  for (const trace::Race& race : report.races) {
    if (race.first.task->key >= race.second.task->key) throw std::logic_error(to_text(race, recording.layout));
    std::ignore = to_text(race, recording.layout);
  }
  std::ignore = make_timeline(recording, notes);
}

const Target kTraceLog("trace-log",
                       {"op-trace/all-events/device.log", "op-trace/device-forms/device.log",
                        "op-trace/diamond/device.log", "op-trace/partial-range/device.log"},
                       [](Bytes input) {
                         trace::LogReader reader;
                         trace::Complaints damage;
                         trace::LogScanner scanner(std::bind_front(&trace::LogReader::take, &reader), damage);
                         scanner.feed(text_of(input.first(input.size() / 2)));
                         scanner.feed(text_of(input.subspan(input.size() / 2)));
                         scanner.finish();
                         analyse_trace({.tasks = std::move(reader).finish()});
                       });

const Target kTraceTable("trace-table",
                         {"op-trace/diamond/mem_rawtensor_access.csv", "op-trace/touching/mem_rawtensor_access.csv"},
                         [](Bytes input) {
                           trace::Complaints damage;
                           auto tasks = trace::parse_access_table(text_of(input), "table", damage);
                           if (tasks) analyse_trace({.tasks = std::move(*tasks)});
                         });

const Target kTraceTopology(
    "trace-topology", {"op-trace/static-succ-count/dyn_topo.txt", "op-trace/random-32/dyn_topo.txt"}, [](Bytes input) {
      trace::Complaints damage;
      const auto topology = trace::parse_topology(text_of(input), "topology", damage);
      if (!topology) return;
      trace::Recording recording{.topology = *topology};
      for (std::uint32_t index = 0; index < 4; ++index) {
        const trace::Operand write{trace::Direction::output, 0, {0, 8}, {0}, {1}};
        recording.tasks.push_back({.key = {0, 0, index}, .start = trace::Moment{0, index}, .operands = {write}});
      }
      analyse_trace(std::move(recording));
    });

}  // namespace
}  // namespace datadump::fuzz
