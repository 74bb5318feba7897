// An executor's events, and the classic files that come of them.
#include "runtime/executor/subscriber.hpp"

#include <map>
#include <set>
#include <thread>

#include <nlohmann/json.hpp>

#include "tests/executor/rig.hpp"
#include "tests/support/allocations.hpp"
#include "tools/softdev/device_memory.hpp"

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

TEST_CASE("a file has the name, the head and the payloads of a classic dump") {
  Rig rig(R"("dump_mode": "all", "dump_list": [{"model_name": "net.v2"}])",
          {.name = "net", .id = 7, .device_id = 3, .om_name = "net.v2"});
  const Floats x{1, 2};
  const Floats y{3, 4, 5, 6};
  Tensor output = tensor_of(y);
  output.shape = {1, 1, 2, 2};
  output.format = Format::fractal_z;
  output.sub_format = 2;
  output.original_shape = {4};
  output.original_op = {.name = "relu", .output_index = 1};
  const Tensor absent{.data_type = DataType::float32, .shape = {2}};
  const Tensor unknown{.data_type = DataType::float32, .shape = {-1}, .address = address_of(x.data())};
  const Tensor empty{.data_type = DataType::int64, .shape = {0, 3}};
  const std::vector inputs{absent, tensor_of(x), unknown, empty};
  const std::array buffers{region_of("on chip")};
  const std::array logs{region_of("printed"), Region{0, 99}};

  rig.step({{rig.declare({"a/b c\xFF", "Conv.2D"}),
             {.inputs = inputs, .outputs = {&output, 1}, .task = TaskKey{4, 5}, .buffers = buffers, .logs = logs}}});

  const std::string path = "out/" + kTimeDirectory + "/3/net_v2/7/0/Conv_2D.a_b_c\xFF.5.4." + std::to_string(kNowUs);
  const ClassicDump dump(path);
  CHECK(dump.head.version == "2.0");
  CHECK(dump.head.dump_time == kNowUs);
  CHECK(dump.head.op_name == "a/b c\uFFFD");
  REQUIRE(dump.head.input.size() == 2);
  CHECK(dump.head.input[1].data_type == 8);
  CHECK(dump.head.output == std::vector<dump_data::OpOutput>{{.data_type = 1,
                                                              .format = 4,
                                                              .shape = {{{1, 1, 2, 2}}},
                                                              .original_op = output.original_op,
                                                              .size = 16,
                                                              .original_shape = {{{4}}},
                                                              .sub_format = 2,
                                                              .address = output.address}});
  CHECK(dump.floats(0) == x);
  CHECK(dump.floats(2) == y);
  CHECK(Texts(dump.payloads.begin() + 3, dump.payloads.end()) == Texts{"on chip", "printed", ""});
}

TEST_CASE("an operator that works in place, and a collective, have their inputs dumped before they run") {
  Rig rig(R"("dump_mode": "all", "dump_list": [{}])");
  const auto op = rig.declare(GENERATE(Operator{.name = "op", .type = "T", .in_place = true},
                                       Operator{.name = "op", .type = "T", .role = Role::collective}));
  Floats x{-1, 2};
  const Tensor tensor = tensor_of(x);
  rig.subscriber.begin_step();
  rig.subscriber.begin_op(op, {{&tensor, 1}, {&tensor, 1}});
  x[0] = 0;
  rig.subscriber.end_op(op, {{&tensor, 1}, {&tensor, 1}});

  const auto dumps = rig.dumps();
  REQUIRE(dumps.size() == 2);
  CHECK((dumps[0].head.input.size() == 1 && dumps[0].head.output.empty() && dumps[0].floats(0) == Floats{-1, 2}));
  CHECK((dumps[1].head.input.empty() && dumps[1].head.output.size() == 1 && dumps[1].floats(0) == Floats{0, 2}));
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

TEST_CASE("host tensors are read from the process, and the others from the device") {
  struct DeviceOnly : capture::Memory {
    [[nodiscard]] bool includes_process() const override { return false; }
    [[nodiscard]] bool copy(std::uint64_t address, std::span<std::byte> into) const override {
      return softdev::DeviceMemory::read(address, into);
    }
  };
  Rig rig(R"("dump_mode": "all", "dump_list": [{}])", {.name = "net"}, std::make_shared<DeviceOnly>());
  const Floats shape{2, 3};
  const Floats result{7};
  const softdev::DeviceMemory device(std::as_bytes(std::span(result)));
  Tensor input = tensor_of(shape);
  input.location = Location::host;
  const Tensor output{.data_type = DataType::float32, .shape = {1}, .address = device.address()};
  rig.step({{rig.declare({"reshape", "T"}), {{&input, 1}, {&output, 1}}}});

  const ClassicDump dump = rig.dumps().at(0);
  CHECK(dump.floats(0) == shape);
  CHECK(dump.floats(1) == result);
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

TEST_CASE("each slice of an FFTS+ operator gets a file, and a range does not select it") {
  Rig rig(R"("dump_level": "op", "dump_list": [
             {"model_name": "net", "layer": ["listed", "ragged"], "opname_range": [{"begin": "ranged", "end": "ranged"}]}])");
  const Floats y{1, 2, 3};
  const Tensor output{.data_type = DataType::float32, .shape = {3}};
  const std::vector<Slice> slices{{5, 0, {}, {{address_of(y.data()), 8}}}, {6, 1, {}, {{address_of(&y[2]), 4}}}};
  const Launch launch{.outputs = {&output, 1}, .slices = slices};
  rig.step({{rig.declare({.name = "listed", .type = "T", .attributes = {{"_sgt_json_info", "{}"}}}), launch},
            {rig.declare({"ranged", "T"}), launch},
            {rig.declare({"ragged", "T"}), {.slices = {slices.data(), 1}}}});

  CHECK(rig.files() == Texts{"net/0/0/T.listed.0.0.4.5.0.0", "net/0/0/T.listed.0.0.4.6.1.0"});
  const auto dumps = rig.dumps();
  CHECK(dumps.at(0).floats(0) == Floats{1, 2});
  CHECK(dumps.at(1).floats(0) == Floats{3});
  CHECK(dumps[1].head.attr == std::vector<dump_data::OpAttr>{{"_sgt_json_info", "{}"}});
  CHECK(rig.subscriber.report().reasons == Texts{"cannot dump ragged: context 5 has 1 regions for 0 outputs"});
}

TEST_CASE("the watcher shows who overwrote an output whose place is known only once it is written") {
  Rig rig(R"("dump_scene": "watcher", "dump_list": [{"watcher_nodes": ["w"]}])");
  Floats y{1};
  const Tensor output = tensor_of(y);
  const auto early = rig.declare({"early", "E"});
  const auto watched = rig.declare({"w", "W"});
  const auto culprit = rig.declare({"culprit", "C"});
  const auto collective = rig.declare({.name = "sum", .type = "H", .role = Role::collective});
  rig.subscriber.begin_step();
  rig.launch(early, rig.both_sides);
  rig.launch(watched, {.outputs = {&output, 1}});
  y[0] = 666;
  rig.launch(culprit, rig.both_sides);
  rig.launch(collective, rig.both_sides);
  rig.subscriber.end_step();
  rig.step({{early, rig.both_sides}});

  CHECK(rig.files() == Texts{"net/0/0/W.culprit_To_w.2.0", "net/0/0/W.w.1.0"});
  CHECK(rig.dumps().at(0).floats(0) == Floats{666});
  CHECK(rig.dumps().at(1).floats(0) == Floats{1});
}

TEST_CASE("dump_stats selects the columns") {
  const auto [selection, text] = GENERATE(table<std::string, std::string>({
      {R"(["L2norm", "Nan", "Max"])", "Count,Max Value,Nan Count,l2norm\nOutput,0,8,DT_FLOAT,ND,2,2,3,0,5\n"},
      {R"(["Min"])", "Count,Min Value\nOutput,0,8,DT_FLOAT,ND,2,2,-4\n"},
      {R"(["Positive Inf", "Max", "Min", "Avg", "Nan", "Negative Inf"])",
       "Max Value,Min Value,Avg Value,Count,Nan Count,Negative Inf Count,Positive Inf Count\n"
       "Output,0,8,DT_FLOAT,ND,2,3,-4,-0.5,2,0,0,0\n"},
  }));
  Rig rig(R"("dump_list": [{}], "dump_data": "stats", "dump_stats": )" + selection);
  const Floats y{3, -4};
  const Tensor output = tensor_of(y);
  rig.step({{rig.declare({"op", "T"}), {.outputs = {&output, 1}}}});
  CHECK(read_text("out/" + files_under("out").at(0)) == "Input/Output,Index,Data Size,Data Type,Format,Shape," + text);
}

TEST_CASE("a name that is too long for the file system becomes a number that mapping.csv explains") {
  Rig rig(R"("dump_list": [{}])");
  const std::string tail = ".0.0." + std::to_string(kNowUs);
  const std::string fits(255 - 2 - tail.size(), 'n');
  rig.step({{rig.declare({fits, "T"}), rig.both_sides}, {rig.declare({fits + "/", "T"}), rig.both_sides}});

  const std::string directory = "out/" + kTimeDirectory + "/0/net/0/0/";
  const Texts names = files_under(directory);
  REQUIRE(names.size() == 3);
  CHECK(names[1] == "T." + fits + tail);
  CHECK(read_text(directory + "mapping.csv") == names[0] + ",T." + fits + "_.1" + tail.substr(2) + "\n");
  CHECK(ClassicDump(directory + names[0]).head.op_name == fits + "/");
}

TEST_CASE("switching takes effect between steps, and only a static model counts the steps in between") {
  const bool is_static = GENERATE(false, true);
  Rig rig(R"("dump_list": [{}])", {.name = "net", .is_static = is_static});
  const auto op = rig.declare({"op", "T"});
  rig.subscriber.begin_step();
  rig.subscriber.switch_off();
  rig.launch(op, rig.both_sides);
  rig.subscriber.end_step();
  rig.step({{op, rig.both_sides}});

  rig.now_us += 2'000'000;
  rig.subscriber.begin_step();
  rig.configure(R"("dump_list": [{}])");
  rig.launch(op, rig.both_sides);
  rig.subscriber.end_step();
  rig.configure(R"("dump_list": [])");  // of no kind, so it changes nothing
  rig.step({{op, rig.both_sides}});
  rig.subscriber.begin_step(40);
  rig.launch(op, rig.both_sides);

  CHECK(rig.files() ==
        Texts{"net/0/0/T.op.0.0", is_static ? "net/0/3/T.op.0.0" : "net/0/1/T.op.0.0", "net/0/40/T.op.0.0"});
  CHECK(rig.subscriber.report().directories.size() == 2);
}

TEST_CASE("executors on different threads have their own configurations, which a third may change") {
  Rig first(R"("dump_list": [{"layer": ["a"]}])", {.name = "first"});
  Subscriber second({.name = "second"});
  const Config config{.kind = Kind::data, .path = "other", .entries = {{.layers = Texts{"b"}}}};
  second.configure(config);
  const auto run = [&](Subscriber& subscriber) {
    const std::array ops{subscriber.declare({"a", "T"}), subscriber.declare({"b", "T"})};
    for (int step = 0; step < 20; ++step) {
      subscriber.begin_step();
      for (const OperatorId op : ops)
        subscriber.begin_op(op, first.both_sides), subscriber.end_op(op, first.both_sides);
      subscriber.end_step();
    }
  };
  {
    const std::jthread one(run, std::ref(first.subscriber));
    const std::jthread two(run, std::ref(second));
    for (int i = 0; i < 20; ++i) second.configure(config);
  }
  for (const auto& [root, name] : {std::pair("out", "/T.a."), std::pair("other", "/T.b.")}) {
    const Texts paths = files_under(root);
    CHECK(paths.size() == 20);
    for (const std::string& path : paths) CHECK(path.find(name) != std::string::npos);
  }
}

TEST_CASE("failed dumps are counted, the first are logged, and the run goes on") {
  Rig rig(R"("dump_list": [{}])");
  const Tensor wild{.data_type = DataType::float32, .shape = {4}, .address = 8};
  const auto bad = rig.declare({"bad", "T"});
  const auto good = rig.declare({"good", "T"});
  for (int step = 0; step < 12; ++step) rig.step({{bad, {.outputs = {&wild, 1}}}, {good, rig.both_sides}});
  rig.step({{static_cast<OperatorId>(2), rig.both_sides}});

  const Report report = rig.subscriber.finish();
  CHECK(report.files == 12);
  CHECK(report.failures == 14);
  CHECK(report.reasons == Texts(10, "cannot dump bad: output 0: cannot read 16 bytes at 0x8"));
  REQUIRE(rig.log.size() == 11);
  CHECK(rig.log.back() == "14 dumps failed, and 12 files were written");
  CHECK(rig.files().size() == 12);
}

TEST_CASE("running out of memory at any point of a dump is one more failure") {
  Rig rig(R"("dump_list": [{}])");
  const auto op = rig.declare({"op", "T"});
  rig.step({{op, rig.both_sides}});
  rig.subscriber.begin_step(0);
  const auto launch = [&] { rig.launch(op, rig.both_sides); };
  const std::size_t count = allocations_of(launch).count;
  for (std::size_t i = 0; i < count; ++i) allocations_of(launch, i);
  const Report report = rig.subscriber.report();
  CHECK(report.failures > 0);
  CHECK(report.failures + report.files == count + 2);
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
