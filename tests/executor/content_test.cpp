// What the files of a subscriber are called, and what they hold.
#include "tests/executor/rig.hpp"
#include "tools/simulator/device/device_memory.hpp"

namespace datadump::test {
namespace {

using namespace executor;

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

}  // namespace
}  // namespace datadump::test
