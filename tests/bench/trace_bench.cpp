// `datadump trace races` as a process, on traces without races. Upstream's tools are not run: their times are recorded.

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>

#include "runtime/kernel/trace/emitter.hpp"
#include "runtime/kernel/trace/recording.hpp"
#include "tests/bench/harness.hpp"
#include "tests/bench/process.hpp"

namespace datadump::bench {
namespace {

using trace::Source;

// Of memory_overlap_check.py and schema_memory_check.py, once each, on this kind of machine.
constexpr double kUpstreamTableSeconds = 237;
constexpr double kUpstreamLogSeconds = 556;
constexpr std::uint32_t kFewTasks = 10'000;
constexpr std::uint32_t kManyTasks = 100'000;
constexpr std::int64_t kTensorSide = 8192;
constexpr std::int64_t kTileSide = 16;

// One tile of a square tensor, or all of it.
struct TileUse {
  std::uint32_t tensor = 0;
  std::optional<std::uint32_t> tile{};
};

struct GraphTask {
  std::vector<TileUse> reads{};
  std::vector<TileUse> writes{};
  std::vector<std::uint32_t> successors{};  // those beyond the last task are dropped
};

using GraphShape = GraphTask (*)(std::uint32_t index, std::uint32_t count);

// Upstream's benchmark: 50 chains, and a tensor that every task reads.
GraphTask shared_input(std::uint32_t index, std::uint32_t /*count*/) {
  constexpr std::uint32_t kChains = 50;
  return {{{0}, {1 + index}}, {{1 + index + kChains}}, {index + kChains}};
}

// Two chains, each of which updates one tensor in place.
GraphTask deep_chains(std::uint32_t index, std::uint32_t /*count*/) {
  return {{{index % 2}}, {{index % 2}}, {index + 2}};
}

// Half of the tasks write scattered tiles of one tensor, one joins them, and the rest read all of it.
GraphTask wide_fan(std::uint32_t index, std::uint32_t count) {
  const std::uint32_t join = count / 2;
  const std::uint32_t tile = index * 7919 % count;
  if (index < join) return {{}, {{0, tile}}, {join}};
  if (index > join) return {{{0}}, {{1, tile}}};
  GraphTask task;
  while (++index < count) task.successors.push_back(index);
  return task;
}

// Layers of 16 tasks that take turns with two tensors. Each reads three tiles of the layer before.
GraphTask deep_mesh(std::uint32_t index, std::uint32_t /*count*/) {
  constexpr std::uint32_t kWidth = 16;
  const std::uint32_t layer = index / kWidth;
  GraphTask task{.writes = {{layer % 2, index % kWidth}}};
  for (const std::uint32_t neighbour : {index + kWidth - 1, index, index + 1}) {
    task.reads.push_back({(layer + 1) % 2, neighbour % kWidth});
    task.successors.push_back((layer + 1) * kWidth + neighbour % kWidth);
  }
  return task;
}

trace::TaskKey key_at(std::uint32_t index) { return {0, index / 1000, index % 1000}; }
std::uint32_t id_at(std::uint32_t index) { return id_of(key_at(index), trace::IdLayout::current).value(); }

std::pair<trace::RootInstance, trace::Operation> tables_of(const GraphTask& task, std::uint32_t index) {
  constexpr std::uint64_t kTensorSize = kTensorSide * kTensorSide;
  constexpr std::int64_t kTilesInRow = kTensorSide / kTileSide;
  trace::RootInstance instance{.dup = key_at(index).dup, .workspace = {0x12C0C0000000, 0x7F0000000000}};
  trace::Operation operation{.index = key_at(index).operation, .attributes = {{index % 16}}};
  const auto add = [&](const std::vector<TileUse>& uses, std::vector<std::size_t>& ranks) {
    for (const auto& [tensor, tile] : uses) {
      const std::int64_t side = tile ? kTileSide : kTensorSide;
      const std::int64_t row = tile.value_or(0) / kTilesInRow * side;
      const std::int64_t column = tile.value_or(0) % kTilesInRow * side;
      for (const std::int64_t value :
           {std::ssize(instance.raw_tensors), row, column, side, side, kTensorSide, kTensorSide, side, side}) {
        operation.attributes.push_back({value});
      }
      instance.raw_tensors.push_back({trace::Location::local, tensor * kTensorSize, kTensorSize});
      ranks.push_back(2);
    }
  };
  add(task.reads, operation.input_ranks);
  add(task.writes, operation.output_ranks);
  return {instance, operation};
}

void write_table_rows(std::ostream& table, const trace::Task& task, std::uint32_t id) {
  for (const trace::Operand& each : task.operands) {
    table << fmt::format("0,{},{},{},0,{},{},{},[{}],[{}],[{}],LOCAL,1,0\n", task.key.dup, task.key.operation, id,
                         describe(each.direction)->text, each.range.begin, each.range.end, fmt::join(each.offset, ";"),
                         fmt::join(each.shape, ";"), fmt::join(each.raw_shape, ";"));
  }
}

// A topology, and either a log or a table, for as long as it exists.
class TraceOnDisk {
 public:
  TraceOnDisk(GraphShape shape, std::uint32_t count, Source source) : directory_(scratch() / std::to_string(count)) {
    std::filesystem::create_directory(directory_);
    std::ofstream topology(directory_ / trace::kTopologyFile);
    std::ofstream events(directory_ / (source == Source::log ? "device.log" : trace::kAccessTableFile));
    const trace::Emitter emitter([&](std::string_view lines) { return events << lines, Outcome(); });
    topology << trace::topology_header();
    if (source == Source::table) events << trace::access_table_header();
    for (std::uint32_t index = 0; index < count; ++index) {
      const GraphTask task = shape(index, count);
      trace::TopologyRow row{0, id_at(index)};
      for (const std::uint32_t successor : task.successors) {
        if (successor < count) row.successors.push_back(id_at(successor));
      }
      topology << topology_line(row, 0, index % 16);
      const auto [instance, operation] = tables_of(task, index);
      if (source == Source::table) {
        write_table_rows(events, *resolve(instance, operation), row.id);
      } else if (!emitter.start(instance, operation, index % 50) || !emitter.finish(instance, operation, index % 50)) {
        throw std::runtime_error("cannot resolve a task");
      }
    }
    if (!topology.flush() || !events.flush()) throw std::runtime_error("cannot write a trace");
  }
  ~TraceOnDisk() {
    std::error_code ignored;
    std::filesystem::remove_all(directory_, ignored);
  }

  // Returns the peak of the process's memory, in MiB. Throws unless everything was checked and is free of races.
  double check() const { return run_process({DATADUMP_CLI, "trace", "races", directory_}); }

 private:
  std::filesystem::path directory_;
};

void add_upstream_row(std::string_view name, Source source, double recorded_seconds) {
  add({.work = fmt::format("Races among 10,000 tasks, from the {}", name),
       .baseline = "upstream's, as recorded",
       .ratio = Ratio::share,
       .target = 1000,
       .pairs = 11,
       .set_up = [=](const auto& measure) {
         const TraceOnDisk few(shared_input, kFewTasks, source);
         measure({.subject = [&] { few.check(); }, .recorded_seconds = recorded_seconds});
       }});
}

void add_scaling_row(std::string_view name, GraphShape shape, Source source) {
  add({.work = fmt::format("Races among 100,000 tasks, {}", name),
       .baseline = "10,000 such tasks",
       .target = 15,
       .pairs = 5,
       .set_up = [=](const auto& measure) {
         const TraceOnDisk few(shape, kFewTasks, source);
         const TraceOnDisk many(shape, kManyTasks, source);
         Amount memory = peak_memory(1024);
         measure({.subject = [&] { memory.value = std::max(memory.value, many.check()); },
                  .baseline = [&] { few.check(); },
                  .amount = &memory});
       }});
}

}  // namespace

void add_trace_rows() {
  add_upstream_row("table", Source::table, kUpstreamTableSeconds);
  add_upstream_row("log", Source::log, kUpstreamLogSeconds);
  add_scaling_row("from the table", shared_input, Source::table);
  add_scaling_row("from the log", shared_input, Source::log);
  add_scaling_row("two deep chains", deep_chains, Source::table);
  add_scaling_row("one wide fan", wide_fan, Source::table);
  add_scaling_row("a deep mesh", deep_mesh, Source::table);
}

}  // namespace datadump::bench
