// Overflow dump and exception dump.
#include <cmath>
#include <thread>

#include "runtime/format/overflow_record.hpp"
#include "tests/executor/rig.hpp"

namespace datadump::test {
namespace {

using namespace executor;

TEST_CASE("an overflow gives the operator with its inputs from before it ran, and a record that names its task") {
  Rig rig(R"("dump_debug": "on")", {.name = "net", .id = 9});
  Floats x{1, 3e38F};
  const Tensor tensor = tensor_of(x);
  const Launch launch{.inputs = {&tensor, 1}, .outputs = {&tensor, 1}, .task = TaskKey{2, 5}};
  const auto twice = rig.declare({.name = "twice", .type = "Mul", .in_place = true});
  rig.step({{twice, launch}});
  CHECK(rig.files().empty());

  rig.subscriber.begin_step();
  rig.subscriber.begin_op(twice, launch);
  for (float& value : x) value *= 2;
  rig.subscriber.end_op(twice, launch);

  REQUIRE(rig.files() == Texts{"net/9/1/Mul.twice.5.2", "net/9/1/Opdebug.Node_OpDebug.5.2"});
  const auto dumps = rig.dumps();
  CHECK(dumps[0].floats(0) == Floats{1, 3e38F});
  CHECK(dumps[0].head.input.at(0).address == tensor.address);
  CHECK(dumps[0].floats(1) == Floats{2, INFINITY});
  CHECK(dumps[1].head.output.at(0).shape->dim == Shape{2048});
  CHECK(dumps[1].head.output[0].original_op->name == "Node_OpDebug");
  const auto record = OverflowRecord::parse(bytes_of(dumps[1].payloads.at(0)));
  REQUIRE(record);
  CHECK(record->overflows().at(0).task == overflow::Task{.model_id = 9, .stream_id = 2, .task_id = 5});
  CHECK(rig.subscriber.report().first_overflow == "twice at step 1");
}

TEST_CASE("the caller's flag decides; without one, only the elements of the outputs do") {
  Rig rig(R"("dump_debug": "on")");
  const Floats values{1, NAN};
  const Tensor with_nan = tensor_of(values);
  Tensor padded = with_nan;
  padded.shape = {1};
  padded.size = 8;
  Tensor integers = with_nan;
  integers.data_type = DataType::int32;
  const std::vector<Slice> slices{{1, 0, {}, {{with_nan.address, 4}}}, {2, 1, {}, {{with_nan.address + 4, 4}}}};
  rig.step({{rig.declare({"flag_set", "T"}), {.outputs = {&padded, 1}, .overflowed = true}},
            {rig.declare({"flag_clear", "T"}), {.outputs = {&with_nan, 1}, .overflowed = false}},
            {rig.declare({"nan_in", "T"}), {.inputs = {&with_nan, 1}, .outputs = {&padded, 1}}},
            {rig.declare({"integers", "T"}), {.outputs = {&integers, 1}}},
            {rig.declare({"sliced", "T"}), {.outputs = {&with_nan, 1}, .slices = slices}}});
  rig.launch(rig.declare({.name = "eager", .type = "T", .role = Role::single}), {.outputs = {&with_nan, 1}});

  CHECK(rig.files() == Texts{"Opdebug.Node_OpDebug.5.0", "T.eager.5.0", "net/0/0/Opdebug.Node_OpDebug.0.0",
                             "net/0/0/Opdebug.Node_OpDebug.4.0.4.2.1.0", "net/0/0/T.flag_set.0.0",
                             "net/0/0/T.sliced.4.0.4.2.1.0"});
  CHECK(rig.subscriber.report().overflows == 3);
}

TEST_CASE("a fault logs the launch as it was, and dumps memory as it is") {
  Rig rig(R"("dump_scene": "aic_err_norm_dump")", {.name = "net", .device_id = 3});
  Floats x{1, 2};
  const Floats moved{8, 9};
  std::vector inputs{tensor_of(x), tensor_of(x)};
  inputs[1].argument = 1;
  const Tensor wild{.data_type = DataType::float16, .shape = {2, 4}, .address = 0x10, .format = Format::nchw};
  const std::array workspaces{region_of("scratch")};
  std::string tiling("\x01\x00\xFE", 3);
  std::vector<std::uint64_t> words(21, 7);
  const auto op = rig.declare(
      {.name = "a/b", .type = "Add", .attributes = {{"axis", "1"}}, .kernel_name = "add_0", .kernel_magic = "ELF"});
  rig.launch(op, {.inputs = inputs,
                  .outputs = {&wild, 1},
                  .task = TaskKey{2, 5},
                  .workspaces = workspaces,
                  .block_dim = 8,
                  .tiling_key = 42,
                  .tiling_data = bytes_of(tiling),
                  .arguments = std::as_bytes(std::span(words))});
  CHECK(files_under("out").empty());

  x[0] = -1;
  tiling[0] = 'x';
  words = {7, address_of(moved.data())};
  std::optional<std::string> path;
  std::thread([&] { path = rig.subscriber.fault({{2, 5}, 2, "aicore", std::as_bytes(std::span(words))}); }).join();

  REQUIRE(path == "out/extra-info/data-dump/3/Add.a_b.5." + kTimeDirectory + "123");
  const ClassicDump dump(*path);
  CHECK(dump.floats(0) == Floats{-1, 2});
  CHECK(dump.floats(1) == moved);
  CHECK(Texts(dump.payloads.begin() + 2, dump.payloads.end()) == Texts{"", "scratch"});
  const Texts expected{
      std::string("[Dump][Exception] Begin to dump exception. dumpScene=aic_err_norm_dump, deviceId=3, streamId=2, "
                  "taskId=5, exceptionType=2(aicore), kernelName=add_0."),
      "[AIC_INFO] node_name:a/b, node_type:Add, stream_id:2, task_id:5, context_id:4294967295, thread_id:",
      fmt::format("[AIC_INFO] input:0;shape:[2];format:ND;dtype:DT_FLOAT;addr:{:#x};size:8 bytes", inputs[0].address),
      fmt::format("[AIC_INFO] input:1;shape:[2];format:ND;dtype:DT_FLOAT;addr:{:#x};size:8 bytes", words[1]),
      "[AIC_INFO] output:0;shape:[2,4];format:NCHW;dtype:DT_FLOAT16;addr:0x10;size:16 bytes",
      fmt::format("[AIC_INFO] workspace:0;addr:{:#x};size:7 bytes", workspaces[0].address),
      "[AIC_INFO] block_dim:8",
      "[AIC_INFO] workspace_bytes:7 ",
      fmt::format("[AIC_INFO] workspace_addrs:{:#x} ", workspaces[0].address),
      "[AIC_INFO] all_attrs:axis:1;",
      "[AIC_INFO] dev_func:add_0",
      "[AIC_INFO] tvm_magic:ELF",
      "[AIC_INFO] kernel_info:a/b/42",
      "[AIC_INFO] tiling_key:42",
      "[AIC_INFO] tiling_data:0x01 0x00 0xfe ",
      "[AIC_INFO] op_file_path:./kernel_meta",
      fmt::format("[AIC_INFO] args before execute(0 to 19): {} ", fmt::join(Texts(20, "0x7"), " ")),
      "[AIC_INFO] args before execute(20 to 20): 0x7 ",
      fmt::format("[AIC_INFO] args after execute(0 to 1): 0x7 {:#x} ", words[1])};
  REQUIRE(rig.log.size() > expected.size());
  CHECK(Texts(rig.log.begin(), rig.log.begin() + std::ssize(expected)) == expected);
  CHECK(rig.log.back() == "[Dump][Exception] dump exception to file, file: " + *path);
  CHECK(dump.head.dfx_message == fmt::format("{}\n", fmt::join(rig.log.begin(), rig.log.end() - 1, "\n")));
  CHECK(std::ranges::count(rig.log, "[Dump][Exception] cannot read 16 bytes at 0x10; they are left out") == 1);
}

TEST_CASE("the brief scene, and the detailed one, give buffers without types and the tiling data") {
  Rig rig(fmt::format(R"("dump_scene": "{}")", GENERATE("aic_err_brief_dump", "aic_err_detail_dump")));
  rig.configure(R"("dump_scene": "aic_err_norm_dump")");  // the first scene stays
  Launch launch = rig.both_sides;
  launch.tiling_data = bytes_of("tiles");
  rig.launch(rig.declare({"op", "T"}), launch);

  const std::string stem = "out/extra-info/data-dump/0/exception_info.0.0." + kTimeDirectory;
  REQUIRE(rig.subscriber.fault({}) == stem + "123");
  CHECK(rig.subscriber.fault({}) == stem + "124");
  const ClassicDump dump(stem + "123");
  REQUIRE(dump.head.input.size() == 3);
  for (const auto& input : dump.head.input) CHECK(input.data_type == 0);
  CHECK(dump.floats(1) == rig.some_values);
  CHECK(dump.payloads[2] == "tiles");

  rig.subscriber.switch_off();
  CHECK_FALSE(rig.subscriber.fault({}));
  rig.configure(R"("dump_scene": "aic_err_norm_dump")");
  CHECK_FALSE(rig.subscriber.fault({}));  // launches from before the pause are forgotten
}

TEST_CASE("the history is bounded, keeps static tasks, and takes the newest launch of a task") {
  Rig rig(R"("dump_scene": "aic_err_norm_dump")", {}, std::make_shared<capture::ProcessMemory>(), 40'000);
  rig.declare({.name = "fixed", .type = "T", .outputs = {rig.some_tensor}, .static_task = TaskKey{9, 9}});
  const Buffer tiling(10'000);
  const std::vector<Slice> slices{{3, 0}, {4, 1}};
  for (const auto& [name, task] : {std::pair("gone", 1U), {"old", 2U}, {"kept", 3U}, {"new", 2U}}) {
    rig.launch(rig.declare({name, "T"}), {.task = TaskKey{0, task}, .tiling_data = tiling});
  }
  rig.launch(rig.declare({"sliced", "T"}), {.task = TaskKey{0, 4}, .slices = slices});
  const auto dumped = [&](TaskKey task) {
    const auto path = rig.subscriber.fault({task});
    return path ? ClassicDump(*path).head.op_name : "nothing";
  };
  CHECK(dumped({0, 1}) == "nothing");
  CHECK(dumped({0, 2}) == "new");
  CHECK(dumped({0, 3}) == "kept");
  CHECK(dumped({0, 4, 4}) == "sliced");
  CHECK(dumped({9, 9}) == "fixed");
  CHECK(rig.subscriber.report().reasons ==
        Texts{"cannot dump task 1 of stream 0: it is not among the launches that are remembered"});
}

}  // namespace
}  // namespace datadump::test
