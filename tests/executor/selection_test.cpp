// Which operators, sides and steps a subscriber dumps, and what it says of names that matched nothing.
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include "tests/executor/rig.hpp"
#include "tests/helpers/allocations.hpp"

namespace datadump::test {
namespace {

using namespace executor;

// Step, operator, side, and the operator's own indexes of the tensors.
using Captures = std::multiset<std::tuple<int, std::string, std::string, std::vector<int>>>;

// Tensor i of either side holds the number i.
Captures captures_under(const std::filesystem::path& root,
                        const std::map<std::string, std::string>& names_by_file_name) {
  Captures captures;
  for (const std::string& path : files_under(root)) {
    const auto parts = split(path, '/');
    const std::string file_name(split(parts.back(), '.')[1]);
    if (file_name == "Node_OpDebug") continue;
    std::map<std::string, std::vector<int>> sides;
    std::string name;
    if (path.ends_with(".csv")) {
      name = names_by_file_name.at(file_name);
      const std::string text = read_text(root / path);
      for (const std::string_view row : split(text, '\n')) {
        if (row.starts_with("Output,")) sides["output"].push_back(*parse_number<int>(split(row, ',')[1]));
      }
    } else {
      const ClassicDump dump(root / path);
      name = dump.head.op_name;
      for (std::size_t i = 0; i < dump.payloads.size(); ++i) {
        sides[i < dump.head.input.size() ? "input" : "output"].push_back(static_cast<int>(dump.floats(i)[0]));
      }
    }
    for (const auto& [side, indexes] : sides) captures.emplace(*parse_number<int>(parts.at(4)), name, side, indexes);
  }
  return captures;
}

TEST_CASE("each configuration among the vectors captures what it should, from a dynamic graph and from a static one") {
  const auto manifest = nlohmann::json::parse(read_text(vectors() / "dump-config/manifest.json"));
  const auto& graph = manifest["graph"];
  const bool is_static = GENERATE(false, true);
  const std::vector<Floats> numbers{{0}, {1}, {2}, {3}, {4}};
  std::vector<Tensor> tensors(numbers.size());
  std::ranges::transform(numbers, tensors.begin(), tensor_of);

  for (const auto& each : manifest["cases"]) {
    if (each["verdict"] != "accept") continue;
    INFO(each["file"].get<std::string>() << (is_static ? ", static" : ""));
    const ScratchDirectory scratch;
    std::filesystem::create_directory("dump_out");
    Subscriber subscriber(
        {.name = graph["model_name"], .om_name = graph["om_name"], .graph_name = graph["root_graph_name"]});
    subscriber.configure(
        read_acl_json(vectors() / "dump-config" / each["file"].get<std::string>(), kNoVariables).config);

    std::vector<Operator> ops;
    std::map<std::string, std::string> names;
    for (const auto& described : graph["operators"]) {
      Operator& op = ops.emplace_back(Operator{described["name"], described["type"], described["original_names"]});
      op.role = described.value("collective", false) ? Role::collective : Role::compute;
      op.in_place = described.value("in_place", false);
      op.inputs.assign(tensors.begin(), tensors.begin() + described["inputs"].get<int>());
      op.outputs.assign(tensors.begin(), tensors.begin() + described["outputs"].get<int>());
      if (is_static) op.static_task = {1, static_cast<std::uint32_t>(ops.size())};
      subscriber.declare(op);
      names[std::string(split(*dump_file_name({"", op.name}), '.')[1])] = op.name;
    }
    for (const int step : graph["steps"]) {
      subscriber.begin_step();
      for (std::size_t i = 0; i < ops.size(); ++i) {
        const bool overflowed = std::ranges::count(graph["overflows"], nlohmann::json{step, ops[i].name}) > 0;
        if (is_static) {
          subscriber.end_static_task(*ops[i].static_task, overflowed);
          continue;
        }
        const auto id = static_cast<OperatorId>(i);
        Launch launch;
        if (subscriber.needs_tensors(id))
          launch = {.inputs = ops[i].inputs, .outputs = ops[i].outputs, .overflowed = overflowed};
        subscriber.begin_op(id, launch);
        subscriber.end_op(id, launch);
      }
      subscriber.end_step();
    }

    CHECK(captures_under("dump_out", names) == each["captures"].get<Captures>());
    CHECK(subscriber.report().failures == 0);
    CHECK(subscriber.report().files == files_under("dump_out").size());
  }
}

TEST_CASE("a graph's inputs have only outputs, its output node is left out, and a single operator has no step") {
  Rig rig(R"("dump_mode": "all", "dump_op_switch": "on", "dump_step": "0", "dump_list": [{}])");
  const auto single = rig.declare({.name = "eager", .type = "T", .role = Role::single});
  rig.step({{rig.declare({.name = "in", .type = "T", .role = Role::graph_input}), rig.both_sides},
            {rig.declare({.name = "out", .type = "T", .role = Role::graph_output}), rig.both_sides}});
  rig.step({});
  rig.launch(single, rig.both_sides);
  CHECK(rig.files() == Texts{"T.eager.0.0", "net/0/0/T.in.1.0"});
  CHECK(rig.dumps()[1].head.input.empty());

  rig.configure(R"("dump_list": [{}])");
  rig.launch(single, rig.both_sides);
  CHECK(rig.subscriber.report().files == 2);
}

TEST_CASE(
    "a static subgraph shares the steps and the ranges of the graph around it, and its slots are read each time") {
  Rig rig(R"("dump_level": "op", "dump_step": "1-2",
             "dump_list": [{"model_name": "net", "opname_range": [{"begin": "outer", "end": "inner"}]}])");
  const std::vector<Floats> results{{10}, {11}, {12}};
  std::uint64_t slot = 0;
  Tensor output = tensor_of(results[0]);
  output.address = address_of(&slot);
  output.address_type = info::AddressType::traditional;
  const auto outer = rig.declare({"outer", "T"});
  rig.declare({.name = "inner", .type = "T", .outputs = {output}, .static_task = TaskKey{2, 8}});
  rig.declare({.name = "later", .type = "T", .outputs = {output}, .static_task = TaskKey{2, 9}});
  for (const Floats& result : results) {
    rig.subscriber.begin_step();
    rig.launch(outer, rig.both_sides);
    slot = address_of(result.data());
    for (const std::uint32_t task : {7, 8, 9}) rig.subscriber.end_static_task({2, task});
    rig.subscriber.end_step();
  }
  CHECK(rig.files() ==
        Texts{"net/0/1/T.inner.8.2", "net/0/1/T.outer.0.0", "net/0/2/T.inner.8.2", "net/0/2/T.outer.0.0"});
  CHECK(rig.dumps().at(2).floats(0) == Floats{12});
  CHECK(rig.subscriber.step() == 3);
}

TEST_CASE("a static graph's input is dumped once for each consumer that is selected") {
  Rig rig(R"("dump_list": [{"layer": ["a"]}])");
  for (const auto& [name, task] : {std::pair("a", TaskKey{0, 1}), {"b", TaskKey{0, 2}}}) {
    rig.declare(
        {.name = "x", .type = "Data", .role = Role::graph_input, .outputs = {rig.some_tensor}, .static_task = task});
    rig.declare({.name = name, .type = "T", .outputs = {rig.some_tensor}, .static_task = task});
  }
  rig.subscriber.begin_step();
  for (const std::uint32_t task : {1, 2}) rig.subscriber.end_static_task({0, task});
  CHECK(rig.files() == Texts{"net/0/0/Data.x.1.0", "net/0/0/T.a.1.0"});
}

TEST_CASE("ranges follow their state table through loops") {
  const auto [launches, selected] = GENERATE(table<std::string, std::string>({
      {"xbyezx", "bye"},
      {"bxex", "bxex"},   // an operator stays in range for the step
      {"eby", ""},        // the end comes first
      {"bezby", "beby"},  // after a gap it opens again
      {"beby", "beb"},    // without a gap it dies
      {"byz", "byz"},
  }));
  Rig rig(R"("dump_level": "op", "dump_list": [{"model_name": "net", "opname_range": [{"begin": "b", "end": "e"}]}])");
  std::map<char, OperatorId> ids;
  for (const char name : std::string("bexyz")) ids[name] = rig.declare({std::string(1, name), "T"});
  std::string dumped;
  for (int step = 0; step < 2; ++step) {
    rig.subscriber.begin_step();
    for (const char name : launches) {
      const std::uint64_t before = rig.subscriber.report().files;
      rig.launch(ids[name], rig.both_sides);
      if (rig.subscriber.report().files > before) dumped += name;
    }
    rig.subscriber.end_step();
  }
  CHECK(dumped == selected + selected);
}

TEST_CASE("an operator that is not selected allocates nothing") {
  Rig rig(R"("dump_level": "op", "dump_list": [
             {"model_name": "net", "layer": ["other"], "opname_range": [{"begin": "never", "end": "a_name_too_long_to_be_small"}]}])");
  const std::array ops{rig.declare({.name = "op", .type = "T", .in_place = true}),
                       rig.declare({"a_name_too_long_to_be_small", "T"})};
  rig.subscriber.begin_step();
  CHECK_FALSE(rig.subscriber.needs_tensors(ops[0]));
  CHECK(allocations_of([&] {
          for (const OperatorId op : ops) rig.launch(op, rig.both_sides);
          rig.subscriber.end_static_task({1, 2});
        }).count == 0);
}

TEST_CASE("at the end, each name, range and step that matched nothing is reported") {
  Rig rig(R"("dump_level": "op", "dump_step": "0|7-9", "dump_list": [
    {"model_name": "net", "layer": ["a/b", "before_fusion", "A_b", "declared"],
     "opname_range": [{"begin": "a/b", "end": "c"}, {"begin": "c", "end": "a/b"}, {"begin": "x", "end": "y"},
                      {"begin": "c", "end": "y"}],
     "optype_blacklist": [{"name": "T", "pos": ["input0"]}, {"name": "U", "pos": ["input0"]}],
     "opname_blacklist": [{"name": "before_fusion", "pos": ["input0"]}]},
    {"model_name": "other"}])");
  rig.declare({"declared", "U"});
  rig.step({{rig.declare({"a/b", "T"}), rig.both_sides}, {rig.declare({"c", "T", {"before_fusion"}}), rig.both_sides}});
  rig.subscriber.switch_off();
  rig.step({});

  const Texts expected{"optype_blacklist 'U' matched no operator that ran",
                       "opname_blacklist 'before_fusion' matched no operator that ran",
                       "model_name 'other' did not match the model 'net'",
                       "layer 'A_b' matched no operator that ran; did you mean 'a/b'?",
                       "layer 'declared' matched no operator that ran",
                       "opname_range 'c' to 'a/b' matched nothing: its end ran before any begin",
                       "opname_range 'x' to 'y' matched nothing: its begin did not run",
                       "opname_range 'c' to 'y' lasted to the end of each step: its end did not run",
                       "dump_step 7-9 matched no step; the last was 0, counting from 0"};
  CHECK(rig.subscriber.finish().unmatched == expected);
  CHECK(rig.log == expected);
}

TEST_CASE("a model is found by its offline name before its own, and by its root graph's name too") {
  const auto [list, expected] = GENERATE(table<std::string, Texts>({
      {R"({"model_name": "net", "layer": ["a"]}, {"model_name": "om", "layer": ["b"]})", {"om/0/0/T.b.1.0"}},
      {R"({"model_name": "net", "layer": ["a"]}, {"model_name": "root", "layer": ["b"]})",
       {"net/0/0/T.a.0.0", "net/0/0/T.b.1.0"}},
      {R"({"model_name": "net", "layer": ["a"]}, {"model_name": "net", "layer": ["b"]})", {"net/0/0/T.b.1.0"}},
      {R"({"model_name": "net", "layer": ["a"]}, {"model_name": "net"})", {"net/0/0/T.a.0.0", "net/0/0/T.b.1.0"}},
  }));
  Rig rig(R"("dump_list": [)" + list + "]", {.name = "net", .om_name = "om", .graph_name = "root"});
  rig.step({{rig.declare({"a", "T"}), rig.both_sides}, {rig.declare({"b", "T"}), rig.both_sides}});
  CHECK(rig.files() == expected);
}

}  // namespace
}  // namespace datadump::test
