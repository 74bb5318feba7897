// AICPU kernels, through the dlopened plugin.
#include <cstdlib>
#include <cstring>

#include "runtime/capture/probe.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/test_host.hpp"
#include "tests/plugin/aicpu_kernels.hpp"
#include "tools/simulator/device/device_memory.hpp"
#include "tools/simulator/device/runtime.hpp"

namespace datadump::test {
namespace {

using Lines = std::vector<std::string>;

// Arguments as a runtime packs them: something of its own, the parameter, then names.
struct Arguments {
  std::uint64_t preamble = 0;
  KernelParameter parameter;
  std::array<char, 32> function{"Count"};
  std::array<char, 1024> library{};
};

struct KernelHost : TestHost {
  explicit KernelHost(unsigned revision = 3) : TestHost(revision) {
    library.copy(arguments.library.data(), arguments.library.size() - 1);
    REQUIRE(connect() == Status::ok);
  }

  abi::KernelRequest request(const char* function, std::uint32_t blocks = 1, std::uint64_t stream_handle = 40) const {
    return {.kernel_type = abi::KernelType::aicpu,
            .block_dim = blocks,
            .device_id = kDevice,
            .ts_id = kTs,
            .stream_id = 6,
            .stream_handle = pointer_to<void>(stream_handle),
            .so_name = library.c_str(),
            .function_name = function,
            .args = &arguments,
            .args_size = sizeof(arguments),
            .cpu_param_head_offset = offsetof(Arguments, parameter)};
  }

  abi::PreparedKernel prepare(const abi::KernelRequest& request) const {
    abi::PreparedKernel prepared;
    REQUIRE(api->prepare_kernel(&request, &prepared) == Status::ok);
    return prepared;
  }

  std::uint32_t run(const abi::PreparedKernel& prepared) {
    return channel
        .exchange({.stream_id = 2,
                   .task_id = 17,
                   .type = queue::ReportType::aicpu,
                   .event_id = static_cast<std::uint16_t>(prepared.event_id),
                   .func_ptr = prepared.func_ptr,
                   .fn_data = prepared.fn_data})
        .value()
        .result;
  }
  Status status_of(const abi::KernelRequest& request) { return static_cast<Status>(run(prepare(request))); }

  std::string library = built("tests/libaicpu_kernels.so");
  KernelProbe probe;
  Arguments arguments{.parameter = {&probe, 10}};
};

// Runs the kernel that lingers until this is destroyed.
class LingeringKernel {
 public:
  explicit LingeringKernel(KernelHost& host) : host_(host) {
    result_ = std::async(std::launch::async,
                         [&host, prepared = host.prepare(host.request("Linger"))] { return host.run(prepared); });
    host.probe.started.get_future().wait();
    host.take_calls();
  }
  LingeringKernel(const LingeringKernel&) = delete;
  LingeringKernel& operator=(const LingeringKernel&) = delete;
  ~LingeringKernel() {
    host_.probe.may_return.set_value();
    CHECK(result_.get() == 0);  // a timeout does not change its result
  }

  Calls calls_of_monitor_at(std::uint64_t clock_us) {
    host_.clock_us = clock_us;
    host_.api->monitor_execution_timeout();
    return host_.take_calls();
  }

 private:
  KernelHost& host_;
  std::future<std::uint32_t> result_;
};

const Calls kTimeout{"execution_timeout on 3.1 stream 6 handle 40: 0"};

TEST_CASE("under revision 1 a kernel runs its blocks on one copy of its arguments", "[.fresh]") {
  KernelHost host(1);
  const abi::PreparedKernel prepared = host.prepare(host.request("Count", 3));
  CHECK(prepared.task_cookie == 1);
  CHECK(prepared.fn_data == 1);
  CHECK(prepared.callback_cq_id == 70);
  CHECK(prepared.callback_group_id == TestHost::kGroup);
  host.arguments.parameter.value = 99;
  CHECK(host.run(prepared) == 0);
  CHECK(host.probe.seen == Lines{"block 0 of 3 value 10", "block 1 of 3 value 11", "block 2 of 3 value 12"});
  CHECK(host.arguments.parameter.value == 99);
}

TEST_CASE("the first block that fails stops the kernel, and its result fails the stream", "[.fresh]") {
  KernelHost host(2);
  host.probe.failing_block = 1;
  CHECK(host.run(host.prepare(host.request("Count", 5))) == 1234);
  CHECK(host.probe.seen.size() == 2);
  CHECK(host.take_calls().back() == "error on 3.1 stream 2: 1234");
}

TEST_CASE("a kernel gets a BlockInfo if its name asks for one, and null if it has no arguments", "[.fresh]") {
  KernelHost host;
  CHECK(host.status_of(host.request("RunCpuKernelWithBlock", 2)) == Status::ok);
  CHECK(host.probe.seen == Lines{"block 0 of 2 context 0 2", "block 1 of 2 context 1 2"});
  abi::KernelRequest bare = host.request("ExpectNoArguments");
  bare.args = nullptr;
  bare.args_size = bare.cpu_param_head_offset = 0;
  CHECK(host.status_of(bare) == Status::ok);
}

TEST_CASE("names come from the request, from the arguments, or one from each", "[.fresh]") {
  KernelHost host;
  abi::KernelRequest request = host.request("Throw");
  request.kernel_name_offset = offsetof(Arguments, function);
  request.so_name_offset = abi::kNoOffset;
  CHECK(host.status_of(request) == Status::ok);
  request.so_name_offset = offsetof(Arguments, library);
  request.so_name = request.function_name = nullptr;
  CHECK(host.status_of(request) == Status::ok);
  CHECK(host.probe.seen.size() == 2);
}

TEST_CASE("a kernel sees its device, task, stream and operator, and shares values with other threads", "[.fresh]") {
  KernelHost host;
  abi::KernelRequest request = host.request("DescribeContext");
  CHECK(host.status_of(request) == Status::ok);
  request.op_type = "TopK";
  CHECK(host.status_of(request) == Status::ok);
  CHECK(host.probe.seen == Lines{"device 3 1 0 here task 17 17 stream 6 6 mode 2 DescribeContext",
                                 "device 3 1 0 here task 17 17 stream 6 6 mode 2 TopK"});
  CHECK(host.run(host.prepare(host.request("ExerciseProcessContext"))) == 0);
}

TEST_CASE("in the ordinary plugin the C names take the new string, and the C++ names both", "[.fresh]") {
  KernelHost host;
  CHECK(host.run(host.prepare(host.request("ExerciseContext"))) == 0);
  for (const auto& [library, kernel] :
       {std::pair("new", "CNames"), {"old", "ReadsTable"}, {"old", "CppNames"}, {"old", "Callbacks"}}) {
    INFO(kernel);
    host.library = built(fmt::format("tests/lib{}_string_kernels.so", library));
    CHECK(host.run(host.prepare(host.request(kernel))) == 0);
  }
}

TEST_CASE("a bad kernel request is refused", "[.fresh]") {
  KernelHost host;
  abi::PreparedKernel prepared;
  const auto status_with = [&](void (*change)(abi::KernelRequest&)) {
    abi::KernelRequest request = host.request("Count");
    change(request);
    return host.api->prepare_kernel(&request, &prepared);
  };
  const abi::KernelRequest good = host.request("Count");
  CHECK(host.api->prepare_kernel(nullptr, &prepared) == Status::invalid_param);
  CHECK(host.api->prepare_kernel(&good, nullptr) == Status::invalid_param);
  CHECK(status_with([](auto& r) { r.kernel_type = {}, r.block_dim = 0; }) == Status::not_supported);
  CHECK(status_with([](auto& r) { r.struct_size = 87; }) == Status::invalid_param);
  CHECK(status_with([](auto& r) { r.block_dim = 0; }) == Status::invalid_param);
  CHECK(status_with([](auto& r) { r.stream_handle = nullptr; }) == Status::invalid_param);
  CHECK(host.take_calls().empty());
  CHECK(status_with([](auto& r) { r.args = nullptr; }) == Status::invalid_param);
  CHECK(status_with([](auto& r) { r.cpu_param_head_offset = r.args_size + 1; }) == Status::invalid_param);
  CHECK(status_with([](auto& r) { r.so_name = ""; }) == Status::invalid_param);
  CHECK(status_with([](auto& r) { r.function_name = nullptr; }) == Status::invalid_param);
  CHECK(status_with([](auto& r) { r.so_name_offset = abi::kNoOffset, r.kernel_name_offset = sizeof(Arguments); }) ==
        Status::invalid_param);
  CHECK(status_with([](auto& r) {
          r.so_name_offset = abi::kNoOffset;
          r.kernel_name_offset = offsetof(Arguments, function);
          r.args_size = r.kernel_name_offset + 5;  // ends before the name's NUL
        }) == Status::invalid_param);
  prepared.struct_size = 47;
  CHECK(host.api->prepare_kernel(&good, &prepared) == Status::invalid_param);
  prepared.struct_size = 56;
  CHECK(host.api->prepare_kernel(&good, &prepared) == Status::ok);
  CHECK(prepared.struct_size == 56);
}

TEST_CASE("a missing library, a missing function and an exception each have their status", "[.fresh]") {
  const CapturedStderr log;
  KernelHost host;
  abi::KernelRequest request = host.request("Count");
  request.so_name = "libaicpu_kernels.so";
  CHECK(host.status_of(request) == Status::open_so_failed);
  ::setenv(abi::kKernelDirectoryVariable, built("tests").c_str(), 1);
  CHECK(host.status_of(request) == Status::ok);  // a failure is not remembered
  ::setenv(abi::kKernelDirectoryVariable, "nowhere", 1);
  CHECK(host.status_of(request) == Status::ok);  // a success is
  CHECK(host.status_of(host.request("Absent")) == Status::symbol_not_found);
  CHECK(host.status_of(host.request("Throw")) == Status::kernel_failed);
  CHECK(log.has("AICPU kernel Throw: it threw: out of cheese"));
}

TEST_CASE("a task runs once, and not at all if it was released or its report names another function", "[.fresh]") {
  constexpr auto kInternalError = static_cast<std::uint32_t>(Status::internal_error);
  KernelHost host;
  const abi::PreparedKernel released = host.prepare(host.request("Count"));
  host.api->release_prepared_kernel(released.task_cookie);
  host.api->release_prepared_kernel(9999);
  CHECK(host.run(released) == kInternalError);

  const abi::PreparedKernel prepared = host.prepare(host.request("Count"));
  abi::PreparedKernel misdirected = prepared;
  misdirected.func_ptr = address_of(&std::abort);
  CHECK(host.run(misdirected) == kInternalError);
  CHECK(host.run(prepared) == 0);
  CHECK(host.run(prepared) == kInternalError);
  CHECK(host.probe.seen.size() == 1);
}

TEST_CASE("each stream has one event, from its first launch until it is destroyed", "[.fresh]") {
  KernelHost host;
  REQUIRE(host.start() == Status::ok);
  host.take_calls();
  CHECK(host.prepare(host.request("Count", 1, 40)).event_id == 1);
  CHECK(host.prepare(host.request("Count", 1, 41)).event_id == 2);
  CHECK(address_of(host.prepare(host.request("Count", 1, 40)).event_handle) == 101);
  for (const int handle : {40, 40, 99}) host.api->stream_destroyed(pointer_to<void>(handle));
  CHECK(host.take_calls() == Calls{"create_event 40", "create_event 41", "destroy_event 101"});

  const abi::KernelRequest again = host.request("Count", 1, 40);
  abi::PreparedKernel prepared;
  host.event_status = Status::no_memory;
  CHECK(host.api->prepare_kernel(&again, &prepared) == Status::no_memory);
  host.event_status = Status::ok;
  CHECK(host.prepare(again).event_id == 4);
}

TEST_CASE("a kernel that reaches the default timeout is reported once, and one that waits is not timed", "[.fresh]") {
  KernelHost host;
  host.prepare(host.request("Count"));
  LingeringKernel kernel(host);
  CHECK(kernel.calls_of_monitor_at(0).empty());  // the clock went back
  CHECK(kernel.calls_of_monitor_at(1000 + 1'090'999'999).empty());
  CHECK(kernel.calls_of_monitor_at(1000 + 1'091'000'000) == kTimeout);
  CHECK(kernel.calls_of_monitor_at(UINT64_MAX).empty());
}

TEST_CASE("a new timeout applies to a running kernel; the largest disables it and 0 does not", "[.fresh]") {
  KernelHost host;
  LingeringKernel kernel(host);
  host.api->set_execute_timeout(UINT64_MAX);
  CHECK(kernel.calls_of_monitor_at(UINT64_MAX).empty());
  host.api->set_execute_timeout(0);
  CHECK(kernel.calls_of_monitor_at(1000) == kTimeout);
}

TEST_CASE("destroying a stream ends the timing of its kernels", "[.fresh]") {
  KernelHost host;
  LingeringKernel kernel(host);
  host.api->stream_destroyed(pointer_to<void>(40));
  CHECK(kernel.calls_of_monitor_at(UINT64_MAX) == Calls{"destroy_event 101"});
}

TEST_CASE("on the software device an AICPU task holds its stream, and a timeout becomes the stream's error",
          "[.fresh]") {
  softdev::Runtime runtime({.plugin = {.library = plugin_path()}});
  const std::string library = built("tests/libaicpu_kernels.so");
  KernelProbe probe;
  const KernelParameter parameter{&probe, 0};
  const auto launch = [&](std::uint16_t task, const char* function) {
    return runtime.launch_aicpu({4, task}, {.block_dim = 1,
                                            .so_name = library.c_str(),
                                            .function_name = function,
                                            .args = &parameter,
                                            .args_size = sizeof(parameter)});
  };
  runtime.loader().set_execute_timeout(0);
  REQUIRE(launch(0, "Linger") == RuntimeError::none);
  REQUIRE(launch(1, "Count") == RuntimeError::none);
  probe.started.get_future().wait();
  CHECK(runtime.channel().counts().posted == 1);
  runtime.loader().monitor_execution_timeout();
  runtime.loader().set_execute_timeout(abi::kNoTimeout);
  probe.may_return.set_value();
  CHECK(runtime.synchronize(4).error == RuntimeError::tsfw_aicpu_timeout);
  CHECK(probe.seen == Lines{"block 0 of 1 value 0"});

  REQUIRE(launch(2, "Absent") == RuntimeError::none);
  const softdev::StreamResult result = runtime.synchronize(4);
  CHECK(result.error == RuntimeError::host_func_exe_failed);
  CHECK(result.failure.value().result == static_cast<std::uint32_t>(Status::symbol_not_found));
  CHECK(launch(3, "") == RuntimeError::invalid_value);
  runtime.destroy_stream(4);
}

// An operator as GE describes it. Its tensor, the slot that points at it and the step counter are all on the device.
struct GraphOnDevice {
  static softdev::DeviceMemory cell(std::uint64_t value) {
    return softdev::DeviceMemory(std::as_bytes(std::span(&value, 1)));
  }

  softdev::DeviceMemory tensor{bytes_of("on device")};
  softdev::DeviceMemory slot = cell(tensor.address());
  softdev::DeviceMemory step = cell(4);
  mapping::OpMappingInfo message{.dump_path = "dump/0/",
                                 .model_name = "net",
                                 .model_id = 7,
                                 .step_id_addr = step.address(),
                                 .flag = 1,
                                 .task = {{.task_id = 1,
                                           .stream_id = 2,
                                           .op = mapping::Op{"add", "Add"},
                                           .output = {{.address = slot.address(), .size = 9}}}}};
};

// Launches the built-in kernel as GE does: without a library, and with the message and its length on the device.
Status launch_one_shot(KernelHost& host, const mapping::OpMappingInfo& message, std::size_t args_size = 36) {
  const Buffer blob = *encode(message);
  const softdev::DeviceMemory on_device(blob);
  const softdev::DeviceMemory length = GraphOnDevice::cell(blob.size());
  const Buffer args = *encode(mapping::OneShotArguments{36, on_device.address(), length.address()});
  abi::KernelRequest request = host.request(mapping::kOneShotKernel, 2);
  request.so_name = nullptr;
  request.args = args.data();
  request.args_size = args_size;
  request.cpu_param_head_offset = 0;
  return host.status_of(request);
}

void check_one_device_dump(const std::string& name_start) {
  const Lines files = files_under("dump");
  REQUIRE(files.size() == 1);
  CHECK(files[0].starts_with("0/net/7/4/" + name_start));
  CHECK(read_text("dump/" + files[0]).ends_with("on device"));
}

TEST_CASE("GE's load and unload come from memory that the process cannot read", "[.fresh]") {
  KernelHost host;
  const GraphOnDevice graph;
  const auto send = [&](const mapping::OpMappingInfo& message) {
    const Buffer blob = *encode(message);
    const softdev::DeviceMemory on_device(blob);
    REQUIRE_FALSE(capture::process_can_read(on_device.address(), 1));
    const abi::DumpInfoRequest request{.device_id = TestHost::kDevice,
                                       .ts_id = TestHost::kTs,
                                       .dump_info = pointer_to<void>(on_device.address()),
                                       .length = static_cast<std::uint32_t>(blob.size())};
    return host.api->load_dump_info(&request);
  };
  REQUIRE(send(graph.message) == Status::ok);
  CHECK(host.dump() == Status::ok);
  REQUIRE(send({.model_id = 7}) == Status::ok);
  CHECK(host.dump() == Status::ok);
  check_one_device_dump("Add.add.1.2.");
}

TEST_CASE("DumpDataInfo is built in, and dumps once under the ids of its own task", "[.fresh]") {
  const CapturedStderr log;
  KernelHost host;
  GraphOnDevice graph;
  mapping::Task& task = graph.message.task[0];
  task.task_id = task.stream_id = mapping::kCarrierId;
  task.output[0].address = graph.tensor.address();
  CHECK(launch_one_shot(host, graph.message) == Status::ok);
  CHECK(launch_one_shot(host, graph.message, 35) == Status::invalid_param);
  task.output[0].size = 10;
  CHECK(launch_one_shot(host, graph.message) == Status::datadump_address_invalid);
  CHECK(log.has("cannot dump add (task 17 of stream 6)"));
  check_one_device_dump("Add.add.17.6.");
}

TEST_CASE("a loaded plugin follows a switch word, but cannot know of an overflow", "[.fresh]") {
  const CapturedStderr log;
  KernelHost host;
  GraphOnDevice graph;
  for (const std::uint64_t bits : {0b000, 0b001, 0b101}) {
    const softdev::DeviceMemory word = GraphOnDevice::cell(bits);
    graph.message.dump_switch_addr = word.address();
    CHECK(launch_one_shot(host, graph.message) == Status::ok);
  }
  CHECK(log.has("dumps on overflow, which this host cannot tell"));
  check_one_device_dump("Add.add.1.2.");
}

}  // namespace
}  // namespace datadump::test
