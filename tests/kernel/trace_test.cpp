// The library of the operation trace. tests/cli/test_trace.py has the commands, and the vectors of the analyses.
#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <tuple>

#include "runtime/kernel/trace/emitter.hpp"
#include "runtime/kernel/trace/log_reader.hpp"
#include "runtime/kernel/trace/log_scanner.hpp"
#include "runtime/kernel/trace/races.hpp"
#include "runtime/support/text.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/files.hpp"

namespace datadump::trace {
namespace {

using Lines = std::vector<std::string>;

std::string trace_vector(const std::string& name) { return test::read_text(test::vectors() / "op-trace" / name); }

Lines lines_of(std::string_view text) {
  const auto lines = split(trimmed(text), '\n');
  return {lines.begin(), lines.end()};
}

// In the notation of the vectors.
std::string tree_json(const Node& node) {
  Lines parts;
  for (const Node& part : node) parts.push_back(tree_json(part));
  if (node.form == Form::list) return fmt::format("[{}]", fmt::join(parts, ","));
  if (parts.empty()) return fmt::format("\"{}\"", node.text);
  return fmt::format("{{\"{}\":[{}]}}", node.text, fmt::join(parts, ","));
}

// Returns the damage.
Lines scan_log(std::string_view log, const LogScanner::Visitor& visit, std::size_t chunk = SIZE_MAX) {
  Complaints damage;
  LogScanner scanner(visit, damage);
  scanner.begin_file("log");
  for (; !log.empty(); log.remove_prefix(std::min(chunk, log.size()))) scanner.feed(log.substr(0, chunk));
  scanner.finish();
  return damage.kept();
}

// Each event, and then the damage.
Lines trees_in(std::string_view log, std::size_t chunk = SIZE_MAX) {
  Lines trees;
  const auto add = [&](const Node& node, std::string_view /*prefix*/) {
    trees.push_back(tree_json(node));
    return Outcome();
  };
  const Lines damage = scan_log(log, add, chunk);
  trees.insert(trees.end(), damage.begin(), damage.end());
  return trees;
}

std::vector<Task> tasks_in(std::string_view log) {
  LogReader reader;
  CHECK(scan_log(log, [&](const Node& node, std::string_view prefix) { return reader.take(node, prefix); }).empty());
  return std::move(reader).finish();
}

Emitter emitter_into(std::string& log) {
  return Emitter([&log](std::string_view lines) {
    log += lines;
    return Outcome();
  });
}

std::vector<Attribute> literal_attributes(std::initializer_list<std::int64_t> values) {
  std::vector<Attribute> attributes;
  for (const std::int64_t value : values) attributes.push_back({value});
  return attributes;
}

TEST_CASE("every kind of event is parsed, and has the arguments that the schema gives it") {
  Lines expected = lines_of(trace_vector("all-events/trees.jsonl"));
  // The reference leaves the comment with an item's index in the item.
  *std::ranges::find_if(expected, [](const std::string& tree) { return tree.find("/*") != std::string::npos; }) =
      R"({"LEvent":[{"LUid":["0","1","2","3","4"]},{"coa":[["7","?1"]]}]})";
  const std::string log = trace_vector("all-events/device.log");
  CHECK(trees_in(log) == expected);

  std::set<Term> actions;
  scan_log(log, [&](const Node& event, std::string_view /*prefix*/) {
    INFO(tree_json(event));
    REQUIRE(conforms(event));
    actions.insert(*event[1].term);
    return Outcome();
  });
  const auto is_action = [](const TermRow& row) { return name(row.role).ends_with("_action"); };
  CHECK(std::ssize(actions) == std::ranges::count_if(kTermRows, is_action));

  CHECK(trees_in(trace_vector("narrowed-integers/device.log")) ==
        lines_of(trace_vector("narrowed-integers/trees.jsonl")));
}

TEST_CASE("the three markers are found and segments are joined, wherever a chunk ends") {
  Lines expected = lines_of(trace_vector("device-forms/trees.jsonl"));
  std::vector<int> numbers(260);
  std::iota(numbers.begin(), numbers.end(), 1000);
  // The reference does not join segments, and fails on the first.
  *std::ranges::find(expected, "null") =
      fmt::format(R"({{"REvent":[{{"RUid":["0","1","2"]}},{{"expr":[["{}"]]}}]}})", fmt::join(numbers, "\",\""));
  for (const std::size_t chunk : {1, 7, 100, 10000}) {
    CHECK(trees_in(trace_vector("device-forms/device.log"), chunk) == expected);
  }
}

TEST_CASE("segments are joined by their thread, whatever the logger does to the lines") {
  CHECK(trees_in("[a.h:1]11 Emit [Segment 1/2]\r\n#trace: #a{1\r\n"
                 "[a.h:1]22 Emit [Segment 1/3] #trace: #b{3\n"
                 "33 Other [Segment 1/2]\nnot an event\n"
                 "22 Emit [Segment 2/3]4,\n"
                 "#trace: #c #d #trace: #e\r#trace.round.start: tid=1\n"
                 "[a.h:1]11 Emit [Segment 2/2]\r\n2}\r\n"
                 "22 Emit [Segment 3/3]\n5}") ==
        Lines{R"("c")", R"("d")", R"("e")", R"({"a":["12"]})", R"({"b":["34","5"]})"});
}

TEST_CASE("a damaged event is named by its line, and costs only itself") {
  const auto damage = [](const std::string& log) {
    const Lines found = trees_in("\n" + log + "\n#trace: #fine\n");
    REQUIRE(found.size() == 2);
    CHECK(found[0] == R"("fine")");
    return found[1];
  };
  CHECK(damage("#trace: #a{1,[2") == "log:2: the event is cut short");
  CHECK(damage("#trace: #a{1,,2}") == "log:2: the event cannot be read at ',2}'");
  CHECK(damage("#trace: #a{9223372036854775808}") == "log:2: the event cannot be read at '9223372036854775808}'");
  CHECK(damage("#trace: #" + std::string(100000, '[')).starts_with("log:2: the event cannot be read at '[[["));
  CHECK(damage("1 Emit [Segment 1/3] #trace: #a{\n1 Emit [Segment 3/3] }") == "log:2: the event lacks segment 2 of 3");
  CHECK(damage("1 Emit [Segment 1/2] #trace: #a{\n1 Emit [Segment 2/2]") == "log:2: the event lacks segment 2 of 2");
}

TEST_CASE("the time in a prefix is read to the microsecond") {
  using namespace std::chrono;
  const Time expected = sys_days(2026y / 2 / 28) + 23h + 59min + 58s + 123456us;
  CHECK(time_in("[DEBUG] AICPU(77,aicpu):2026-02-28-23:59:58.123.456 [a.h:1]") == expected);
  CHECK(time_in("2026-02-28T23:59:58.123456789Z") == expected);
  CHECK(time_in("2026-02-28 23:59:58,123") == expected - 456us);
  CHECK_FALSE(time_in("2026-02-28 23:59:58 4242 Emit"));
  CHECK_FALSE(time_in("2026-02-30 23:59:58.1"));
}

TEST_CASE("task ids are split in either layout, without their flags") {
  CHECK(key_of(3, 0xFC020007, IdLayout::current) == TaskKey{3, 2, 7});
  CHECK(key_of(3, 0x80200007, IdLayout::old) == TaskKey{3, 2, 7});
  CHECK(id_of({0, 2, 7}, IdLayout::current) == 131079U);
  CHECK(id_of({0, 2047, 65536}, IdLayout::old) == 0x7FF10000U);
  CHECK_FALSE(id_of({0, 1024, 0}, IdLayout::current));
  CHECK_FALSE(id_of({0, 0, 65536}, IdLayout::current));
}

TEST_CASE("the emitter writes the events that PyPTO's printer does") {
  const RootInstance instance{.workspace = {0x12c0c0013000, 0x12c0c0014000},
                              .raw_tensors = {{Location::local, 0, 0x1000}}};
  std::string log;
  const Emitter emitter = emitter_into(log);
  for (std::uint32_t index = 0; index < 4; ++index) {
    Operation operation{index, literal_attributes({index + 1, 0, 0, 0, 16, 16, 32, 32, 16, 16})};
    (index == 3 ? operation.input_ranks : operation.output_ranks) = {2};
    REQUIRE(emitter.start(instance, operation, index));
    REQUIRE(emitter.finish(instance, operation, index));
  }
  CHECK(trees_in(log) == trees_in(trace_vector("diamond/device.log")));
}

TEST_CASE("operands are resolved from the tables, and a log gives them back") {
  RootInstance instance{.device_task = 5,
                        .dup = 1,
                        .root = 2,
                        .name = "a \"b\"\n",
                        .expressions = Extents(500, 5000000000),  // several segments, and more than 32 bits
                        .workspace = {0x1000, 0x9000},
                        .raw_tensors = {{Location::local, 0x200, 64}, {Location::outcast, 1, 0x400}},
                        .addresses = {0, 0x8000000000070000}};
  instance.expressions[3] = 6;
  Operation operation{9, literal_attributes({4, /**/ 0, 8, 8, 499, 3, /**/ 1, 0, 2, 4, 4, 16, 16, 3, 4}), {1}, {2}};
  operation.attributes[4].is_expression = operation.attributes[5].is_expression = true;
  const std::vector<Operand> expected{{Direction::input, 0, {0x1200, 0x1240}, {8}, {6}, {5000000000}},
                                      {Direction::output, 0, {0x70000, 0x70400}, {0, 2}, {3, 4}, {16, 16}}};
  CHECK(resolve(instance, operation)->operands == expected);

  std::string log;
  const Emitter emitter = emitter_into(log);
  REQUIRE(emitter.start(instance, operation, 25));
  CHECK(tasks_in(log).at(0).operands.at(0).raw_shape.empty());  // it is in the expression table
  REQUIRE(emitter.instance(instance));
  CHECK(std::ranges::max(lines_of(log), {}, &std::string::size).size() == kSegmentSize);
  const Task task = tasks_in(log).at(0);
  CHECK(task.operands == expected);
  CHECK(std::tuple(task.key, task.root, task.leaf, task.function) == std::tuple(TaskKey{5, 1, 9}, 2, 4, "a__b__"));
  CHECK((task.start->core == 25 && task.start->time && !task.finish));

  const auto refusal = [&](auto change) {
    RootInstance odd_instance = instance;
    Operation odd_operation = operation;
    change(odd_instance, odd_operation.attributes);
    const std::size_t before = log.size();
    const Outcome outcome = emitter.start(odd_instance, odd_operation, 0);
    CHECK(log.size() == before);
    return outcome.reason();
  };
  CHECK(refusal([](auto& root, auto&) { root.expressions.resize(4); }) ==
        "task 5-1-9, input 0: the expression table has no entry 499");
  CHECK(refusal([](auto& root, auto&) { root.addresses.pop_back(); }) ==
        "task 5-1-9, output 0: the address table has no entry 1");
  CHECK(refusal([](auto& root, auto&) { root.workspace.begin = UINT64_MAX; }) ==
        "task 5-1-9, input 0: raw tensor 0 ends beyond the last address");
  CHECK(refusal([](auto&, auto& list) { list[1].value = -1; }) == "task 5-1-9, input 0: there is no raw tensor -1");
  CHECK(refusal([](auto&, auto& list) { list.pop_back(); }) ==
        "task 5-1-9, output 0: the attribute list ends too early");
  CHECK(refusal([](auto&, auto& list) { list.emplace_back(); }) ==
        "task 5-1-9: the attribute list is longer than its operands need");
}

// Tasks in an order that every edge follows. Their ids are shuffled.
struct RandomTrace {
  explicit RandomTrace(unsigned seed) : random(seed) {
    const std::uint32_t count = 2 + below(seed % 4 == 0 ? 220 : 24);
    std::vector<std::uint32_t> ids(count);
    std::iota(ids.begin(), ids.end(), 0);
    std::shuffle(ids.begin(), ids.end(), random);
    const std::uint32_t reach = 1 + below(below(2) == 0 ? 3 : count);
    const std::uint32_t least_edges = below(3);
    tensors = 1 + below(below(2) == 0 ? 2 : 60);
    side = below(2) == 0 ? 1 + below(3) : 24;
    oddities = below(2) == 0;
    successors.resize(count);
    for (std::uint32_t task = 0; task < count; ++task) {
      topology.push_back({0, ids[task]});
      for (std::uint32_t edges = least_edges + below(2); edges > 0; --edges) {
        const std::uint32_t successor = task + 1 + below(reach);
        if (successor >= count) continue;
        successors[task].push_back(successor);
        topology.back().successors.push_back(ids[successor]);
      }
      tasks.push_back({.key = {0, 0, ids[task]}});
      for (std::uint32_t index = below(4); index > 0; --index) tasks.back().operands.push_back(operand(index));
    }
  }

  std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(random() % limit); }
  bool rarely() { return oddities && below(25) == 0; }

  Operand operand(std::uint32_t index) {
    const std::uint64_t begin = std::uint64_t{below(tensors)} * 100 + (rarely() ? 50 : 0);
    Operand made{below(3) == 0 ? Direction::input : Direction::output, index, {begin, begin + 100}};
    for (int axis = rarely() ? 1 : 2; axis > 0; --axis) {
      made.offset.push_back(below(side));
      made.shape.push_back(rarely() ? below(2) * 24 : 1 + below(1 + side / 8));
      made.raw_shape.push_back(rarely() ? 64 : 48);
    }
    if (rarely()) made.raw_shape.clear();
    return made;
  }

  std::mt19937 random;
  std::uint32_t tensors = 0;
  std::uint32_t side = 0;  // a small one makes many tasks use the same view
  bool oddities = false;
  std::vector<std::vector<std::uint32_t>> successors;
  Topology topology;
  std::vector<Task> tasks;
};

using Finding = std::tuple<const Operand*, const Operand*, Overlap>;

std::optional<Overlap> overlap_by_the_rules(const Operand& a, const Operand& b) {
  if (a.direction == Direction::input && b.direction == Direction::input) return std::nullopt;
  if (std::max(a.range.begin, b.range.begin) >= std::min(a.range.end, b.range.end)) return std::nullopt;
  if (std::ranges::min(a.shape) == 0 || std::ranges::min(b.shape) == 0) return std::nullopt;
  if (a.range != b.range) return Overlap::partial_range;
  if (a.raw_shape != b.raw_shape && !a.raw_shape.empty() && !b.raw_shape.empty()) return Overlap::raw_shapes_differ;
  if (a.shape.size() != b.shape.size()) return Overlap::ranks_differ;
  for (std::size_t axis = 0; axis < a.shape.size(); ++axis) {
    const std::int64_t distance = b.offset[axis] - a.offset[axis];
    if (distance >= a.shape[axis] || -distance >= b.shape[axis]) return std::nullopt;
  }
  return Overlap::elements;
}

std::vector<Finding> races_by_brute_force(const RandomTrace& trace) {
  std::vector<Finding> found;
  for (std::size_t from = 0; from < trace.tasks.size(); ++from) {
    std::vector<char> reached(trace.tasks.size());
    reached[from] = 1;
    for (std::size_t to = from; to < trace.tasks.size(); ++to) {
      if (reached[to] != 0) {
        for (const std::uint32_t successor : trace.successors[to]) reached[successor] = 1;
        continue;
      }
      const bool rising = trace.tasks[from].key < trace.tasks[to].key;
      for (const Operand& a : trace.tasks[rising ? from : to].operands) {
        for (const Operand& b : trace.tasks[rising ? to : from].operands) {
          if (const auto overlap = overlap_by_the_rules(a, b)) found.emplace_back(&a, &b, *overlap);
        }
      }
    }
  }
  std::ranges::sort(found);
  return found;
}

TEST_CASE("the race check finds what comparing every pair finds") {
  std::set<Overlap> overlaps;
  int clean = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    INFO("seed " << seed);
    const RandomTrace trace(seed);
    Notes notes;
    const auto batches = place_tasks(trace.topology, trace.tasks, IdLayout::current, notes);
    const RaceReport report = find_races(batches);
    std::vector<Finding> found;
    for (const Race& race : report.races) {
      found.emplace_back(race.first.operand, race.second.operand, race.overlap);
      overlaps.insert(race.overlap);
    }
    std::ranges::sort(found);
    const bool agree = found == races_by_brute_force(trace);
    REQUIRE(agree);
    REQUIRE(notes.damage.count() + report.unchecked.count() == 0);
    clean += found.empty() ? 1 : 0;

    const RaceReport limited = find_races(batches, 3);
    REQUIRE(limited.races.size() == std::min<std::size_t>(found.size(), 3));
    REQUIRE(limited.stopped == (found.size() > 3));
  }
  CHECK(overlaps.size() == kOverlapRows.size());
  CHECK((clean > 30 && clean < 200));
}

// Writes are taken 64 at a time, and at first only compared with what lies between their neighbours.
TEST_CASE("a read that is ordered on one side only is found at every place of a long chain of writes") {
  constexpr std::uint32_t kWrites = 70;
  for (std::uint32_t place = 1; place <= kWrites; ++place) {
    for (const std::uint32_t reader : {0U, kWrites + 1}) {  // its id decides where it stands in the order
      for (const bool follows : {true, false}) {
        Topology topology{{0, reader}, {0, kWrites + 2}};  // the second keeps the graph in one stage
        std::vector<Task> tasks{{.key = {0, 0, reader}, .operands = {{Direction::input, 0, {0, 8}, {0}, {1}}}}};
        if (!follows) topology.front().successors = {place};
        for (std::uint32_t id = 1; id <= kWrites; ++id) {
          topology.push_back({0, id, std::vector(id < kWrites ? 1 : 0, id + 1)});
          if (follows && id == place) topology.back().successors.push_back(reader);
          tasks.push_back({.key = {0, 0, id}, .operands = {{Direction::output, 0, {0, 8}, {0}, {1}}}});
        }
        Notes notes;
        CAPTURE(place, reader, follows);
        REQUIRE(find_races(place_tasks(topology, tasks, IdLayout::current, notes)).races.size() ==
                (follows ? kWrites - place : place - 1));
      }
    }
  }
}

}  // namespace
}  // namespace datadump::trace
