// The plugin's table and its worker, through dlopen.
#include <pthread.h>

#include <cstdlib>
#include <future>

#include "runtime/worker/report_queue.hpp"
#include "runtime/worker/service.hpp"
#include "tests/helpers/allocations.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/test_host.hpp"
#include "tools/simulator/device/device_memory.hpp"

namespace datadump::test {
namespace {

constexpr auto kDriverError = static_cast<hal::Error>(42);
constexpr int kAttempts = worker::ReportQueue::kAttempts;

struct StartedHost : TestHost {
  explicit StartedHost(unsigned revision = 3) : TestHost(revision) {
    REQUIRE(connect() == Status::ok);
    REQUIRE(load(load_of({op({output(bytes_of("data"))})})) == Status::ok);
    REQUIRE(take_calls() == Calls{"reserve_group", "thread_enter"});
  }
};

TEST_CASE("the entry point refuses null and short hooks, keeps the first good ones, and starts nothing", "[.fresh]") {
  TestHost host;
  CHECK(plugin_entry()(nullptr, &host.api) == Status::invalid_param);
  CHECK(plugin_entry()(&host.hooks, nullptr) == Status::invalid_param);
  host.hooks.struct_size = 79;
  CHECK(host.connect() == Status::invalid_param);
  host.hooks.struct_size = 200;  // a future revision
  REQUIRE(host.connect() == Status::ok);
  CHECK(host.api->struct_size == 64);
  CHECK(violation(*host.api).empty());
  CHECK(host.take_calls().empty());

  const abi::RuntimeHooks all_null;
  const abi::PluginApi* again = nullptr;
  CHECK(plugin_entry()(&all_null, &again) == Status::ok);
  CHECK(again == host.api);
  CHECK(host.start() == Status::ok);
}

TEST_CASE("a null hook is refused when the worker starts", "[.fresh]") {
  const CapturedStderr log;
  TestHost host;
  host.hooks.clock_get_time_us = nullptr;
  REQUIRE(host.connect() == Status::ok);
  host.api->monitor_execution_timeout();
  CHECK(host.start() == Status::invalid_param);
  CHECK(log.has("clock_get_time_us is null"));
  CHECK(host.take_calls().empty());
}

TEST_CASE("the worker starts once, for one device", "[.fresh]") {
  StartedHost host;
  CHECK(host.start() == Status::ok);
  CHECK(host.start(TestHost::kDevice + 1) == Status::runtime_error);
  CHECK(host.start(TestHost::kDevice, TestHost::kTs + 1) == Status::runtime_error);
  CHECK(host.take_calls().empty());
  CHECK(host.channel.counts().allocated == 1);
}

TEST_CASE("a failed start undoes its steps and can be tried again", "[.fresh]") {
  TestHost host;
  REQUIRE(host.connect() == Status::ok);
  host.group_status = Status::not_supported;
  CHECK(host.start() == Status::not_supported);
  CHECK(host.take_calls() == Calls{"reserve_group"});
  host.group_status = Status::ok;
  host.channel.inject(hal::allocate_queues.name, kDriverError, 1);
  CHECK(host.start() == Status::runtime_error);
  CHECK(host.take_calls() == Calls{"reserve_group", "release_group 12"});

  pthread_attr_t usual;
  pthread_attr_t impossible;
  ::pthread_getattr_default_np(&usual);
  ::pthread_attr_init(&impossible);
  ::pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
  ::pthread_setattr_default_np(&impossible);
  CHECK(host.start() == Status::no_memory);
  ::pthread_setattr_default_np(&usual);
  CHECK(host.take_calls() == Calls{"reserve_group", "thread_enter", "thread_exit", "release_group 12"});
  CHECK(host.channel.counts().freed == 1);

  CHECK(host.start() == Status::ok);
}

TEST_CASE("malformed requests are refused with a reason", "[.fresh]") {
  const CapturedStderr log;
  StartedHost host;
  const auto load = [&](const abi::DumpInfoRequest& request) { return host.api->load_dump_info(&request); };
  constexpr std::string_view kJunk = "not a dump info";
  const abi::StartRequest short_start{.struct_size = 8};
  CHECK(host.api->start_worker(nullptr) == Status::invalid_param);
  CHECK(host.api->start_worker(&short_start) == Status::invalid_param);
  CHECK(host.api->load_dump_info(nullptr) == Status::invalid_param);
  CHECK(load({31, TestHost::kDevice, TestHost::kTs, kJunk.data(), 15}) == Status::invalid_param);
  CHECK(load({32, TestHost::kDevice, TestHost::kTs, nullptr, 15}) == Status::invalid_param);
  CHECK(load({32, TestHost::kDevice, TestHost::kTs, kJunk.data(), 0}) == Status::invalid_param);
  CHECK(load({32, TestHost::kDevice, TestHost::kTs, kJunk.data(), 15}) == Status::datadump_parse_failed);
  CHECK(log.has("load_dump_info: length is 0"));
  CHECK(log.has("dump info refused: OpMappingInfo: at byte 0"));
  CHECK(host.dump() == Status::ok);
}

TEST_CASE("no exception leaves the ordinary plugin when memory runs out", "[.fresh]") {
  StartedHost host;
  const Buffer blob = *encode(load_of({}));
  const abi::DumpInfoRequest request{32, TestHost::kDevice, TestHost::kTs, blob.data(),
                                     static_cast<std::uint32_t>(blob.size())};
  Status status = Status::ok;
  allocations_of([&] { status = host.api->load_dump_info(&request); }, 0);
  CHECK(status == Status::no_memory);
  CHECK(host.dump() == Status::ok);
}

TEST_CASE("the file is whole before the finish, which echoes the report", "[.fresh]") {
  StartedHost host;
  const auto finish =
      host.channel.exchange({.stream_id = 2, .task_id = 1, .type = queue::ReportType::datadump, .event_id = 77});
  CHECK(finish == queue::Finish{.stream_id = 2,
                                .record_id = 77,
                                .task_id = 1,
                                .group_id = TestHost::kGroup,
                                .subtype = queue::SqeSubtype::datadump});
  CHECK(payload_of("dump/" + files_under("dump").at(0)) == "data");
  CHECK(host.take_calls().empty());
}

TEST_CASE("under revision 2 a failed dump fails its stream with the older hook", "[.fresh]") {
  StartedHost host(2);
  CHECK(host.dump(9) == Status::datadump_op_not_found);
  host.api->monitor_execution_timeout();  // has no clock to ask
  CHECK(host.take_calls() == Calls{"error on 3.1 stream 2: 10"});
  CHECK(host.dump() == Status::ok);
}

TEST_CASE("under revision 3 a failed dump fails its stream with the newer hook", "[.fresh]") {
  StartedHost host(3);
  REQUIRE(host.load(unload_of()) == Status::ok);
  CHECK(host.dump() == Status::datadump_op_not_found);
  CHECK(host.take_calls() == Calls{"execution_failed on 3.1 stream 2 handle 0: 10"});
}

TEST_CASE("with DATADUMP_ON_ERROR=continue a failed dump is only logged", "[.fresh]") {
  ::setenv("DATADUMP_ON_ERROR", "continue", 1);
  const CapturedStderr log;
  StartedHost host;
  CHECK(host.dump(9) == Status::ok);
  CHECK(host.take_calls().empty());
  CHECK(log.has("no operator is loaded for task 9 of stream 2 (status 10, datadump_op_not_found)"));
}

TEST_CASE("a report of unknown type is logged and released without a finish", "[.fresh]") {
  const CapturedStderr log;
  StartedHost host;
  host.channel.post({.stream_id = 2, .task_id = 1, .type = static_cast<queue::ReportType>(7)});
  CHECK(host.dump() == Status::ok);
  CHECK(host.channel.counts().finished == 1);
  CHECK(host.channel.counts().released >= 1);
  CHECK(log.has("unknown type 7"));
}

TEST_CASE("each driver call may fail a few times without a report being lost or repeated", "[.fresh]") {
  StartedHost host;
  std::size_t dumps = 0;
  for (const char* call : {hal::wait_for_reports.name, hal::get_reports.name, hal::get_command_slot.name,
                           hal::send_command.name, hal::release_report.name}) {
    host.channel.inject(call, kDriverError, kAttempts - 1);
    for (int i = 0; i < 3; ++i, ++dumps) CHECK(host.dump() == Status::ok);
    CHECK(host.channel.take_injected(call) == hal::Error::none);  // all were met
  }
  CHECK(files_under("dump").size() == dumps);
  CHECK(host.channel.counts().finished == dumps);
  CHECK(host.take_calls().empty());
}

TEST_CASE("when the driver fails for good the worker finishes what it holds and says why", "[.fresh]") {
  const CapturedStderr log;
  TestHost host;
  // Three reports gather while the worker is held in this hook, so that it meets them as one batch.
  host.channel.set_batch_size(3);
  static std::promise<void> gathered;
  host.hooks.is_process_exiting = [](void*) {
    static const std::future<void> gate = gathered.get_future();
    gate.wait();
    return false;
  };
  REQUIRE(host.connect() == Status::ok);
  REQUIRE(host.load(load_of({op({})})) == Status::ok);
  for (int i = 0; i < 3; ++i) host.channel.post({.stream_id = 2, .task_id = 1, .type = queue::ReportType::datadump});
  host.channel.inject(hal::release_report.name, kDriverError, UINT64_MAX);
  gathered.set_value();

  host.wait_for_worker_to_end();
  CHECK(host.channel.counts().finished == 3);
  CHECK(log.has("the worker ends, and no more tasks will be dumped or run: halReportRelease gave error 42"));
  CHECK(host.start() == Status::runtime_error);
  CHECK(host.load(unload_of()) == Status::runtime_error);
}

TEST_CASE("a queue that cannot be waited for ends the worker", "[.fresh]") {
  TestHost host(3, 1024);
  REQUIRE(host.connect() == Status::ok);
  CHECK(host.start() == Status::ok);
  host.wait_for_worker_to_end();
  CHECK(host.start() == Status::runtime_error);
}

TEST_CASE("the worker ends when the process is exiting", "[.fresh]") {
  StartedHost host;
  host.exiting = true;
  host.channel.close();
  host.wait_for_worker_to_end();
  CHECK(host.take_calls() == Calls{"thread_exit"});
}

TEST_CASE("a dump info and a tensor in device memory are read through the driver", "[.fresh]") {
  StartedHost host;
  const softdev::DeviceMemory tensor(bytes_of("on device"));
  const Buffer blob = *encode(load_of({op({output(tensor.address(), 9)})}));
  const softdev::DeviceMemory dump_info(blob);
  const abi::DumpInfoRequest request{32, TestHost::kDevice, TestHost::kTs, pointer_to<void>(dump_info.address()),
                                     static_cast<std::uint32_t>(blob.size())};
  REQUIRE(host.api->load_dump_info(&request) == Status::ok);
  CHECK(host.dump() == Status::ok);
  CHECK(payload_of("dump/" + files_under("dump").at(0)) == "on device");
}

TEST_CASE("an address that is neither the process's nor a device's never reaches the driver's copy", "[.fresh]") {
  StartedHost host;
  softdev::DeviceMemory tensor(bytes_of("on device"));
  const auto dump_of = [&](std::uint64_t address, std::uint64_t size) {
    REQUIRE(host.load(load_of({op({output(address, size)})})) == Status::ok);
    return host.dump();
  };
  CHECK(dump_of(0x1000, 9) == Status::datadump_address_invalid);
  CHECK(dump_of(tensor.address(), 100) == Status::datadump_address_invalid);
  CHECK(dump_of(tensor.address() - 4, 9) == Status::datadump_address_invalid);
  CHECK(dump_of(tensor.address() + 3, 6) == Status::ok);
  tensor.set_readable(false);
  CHECK(host.dump() == Status::datadump_address_invalid);
}

TEST_CASE("only device memory is copied, and a driver that cannot be asked is trusted") {
  static std::uint32_t answer = 0;
  worker::Driver driver;
  driver.copy_memory = [](std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t) { return hal::Error::none; };
  std::array<std::byte, 4> into{};
  CHECK(driver.copy_from_device(64, into));
  driver.get_memory_attribute = [](std::uint64_t, hal::MemoryAttribute* attribute) {
    std::memcpy(static_cast<void*>(attribute), &answer, sizeof(answer));
    return hal::Error::none;
  };
  std::vector<std::uint32_t> copied;
  for (answer = 0; answer <= 0x800; ++answer) {
    if (driver.copy_from_device(64, into)) copied.push_back(answer);
  }
  CHECK(copied == std::vector<std::uint32_t>{0x4, 0x10, 0x20, 0x200, 0x400});
}

TEST_CASE("a host that links the service supplies its own clock, log, bases and policy", "[.fresh]") {
  LogRecorder log;
  TestHost host;
  const worker::ServiceOptions options{.environment = {.clock_us = [] { return kTime; }, .log = log.log()},
                                       .nano_bases = [] { return capture::NanoBases{.weight = address_of("weights")}; },
                                       .continue_on_error = true};
  REQUIRE(host.connect([&](auto* hooks, auto* api) { return worker::get_plugin_api(hooks, api, options); }) ==
          Status::ok);
  REQUIRE(host.load(load_of({op({output(1, 5, DataType::uint8, info::AddressType::nano_weight)})})) == Status::ok);
  CHECK(host.dump() == Status::ok);
  CHECK(payload_of(std::string("dump/") + kFileName) == "eight");
  CHECK(host.dump(9) == Status::ok);
  CHECK(log.has("no operator is loaded for task 9"));
}

}  // namespace
}  // namespace datadump::test
