// The software device, alone and with the plugin behind it.
#include <atomic>
#include <future>
#include <thread>

#include "tests/helpers/catch.hpp"
#include "tests/helpers/test_host.hpp"
#include "tools/simulator/device/runtime.hpp"

namespace datadump::test {
namespace {

using softdev::TaskFailure;

// Adds its block's number plus one to the counter in its workspace.
std::uint32_t add_block(const kernel::Launch* launch) {
  *static_cast<std::atomic<std::uint32_t>*>(launch->workspace) += launch->block_index + 1;
  return 0;
}

std::uint32_t fail_with_5(const kernel::Launch* /*launch*/) { return 5; }

struct Counter {
  std::atomic<std::uint32_t> value = 0;
  kernel::Launch launch{.block_count = 1, .workspace = &value};
};

// A device whose reports the test answers in the worker's place.
struct BareDevice {
  BareDevice() {
    REQUIRE(channel.serve(hal::AllocateInput{.sqe_size = 64, .cqe_size = 32, .sqe_depth = 1, .cqe_depth = 512},
                          queues) == hal::Error::none);
  }
  BareDevice(const BareDevice&) = delete;
  BareDevice& operator=(const BareDevice&) = delete;
  ~BareDevice() { channel.close(); }

  void submit(queue::SqeHeader header, kernel::Function* function, const Counter& counter, bool dump_marker = false) {
    softdev::Sqe sqe{};
    header.block_dim = std::max<std::uint16_t>(header.block_dim, 1);
    REQUIRE(encode_into(sqe, queue::AiCoreSqe{.header = header,
                                              .kernel_address = address_of(function),
                                              .argument_address = address_of(&counter.launch),
                                              .dump_marker = dump_marker}));
    REQUIRE(device.submit(sqe));
  }

  void finish(const queue::Finish& command) {
    hal::SlotOutput slot;
    REQUIRE(channel.serve(hal::SlotInput{.sq_id = queues.sq_id}, slot) == hal::Error::none);
    REQUIRE(encode_into({static_cast<std::byte*>(slot.command), 64}, command));
    REQUIRE(channel.serve(hal::SendInput{.sq_id = queues.sq_id}) == hal::Error::none);
  }

  softdev::Channel channel{0};
  softdev::Device device{channel};
  hal::AllocateOutput queues;
};

TEST_CASE("a dumped task holds its own stream until its own finish, and no other stream") {
  Counter held;
  Counter other;
  BareDevice rig;
  rig.submit({.post_p = true, .stream_id = 1, .task_id = 7}, add_block, held, true);
  rig.submit({.stream_id = 1, .task_id = 8}, add_block, held);
  while (rig.channel.counts().posted == 0) std::this_thread::yield();
  rig.finish({.stream_id = 1, .task_id = 6, .subtype = queue::SqeSubtype::datadump});
  rig.finish({.stream_id = 1, .task_id = 7, .subtype = queue::SqeSubtype::aicpu});

  rig.submit({.block_dim = 4, .stream_id = 2}, add_block, other);
  CHECK_FALSE(rig.device.synchronize(2));
  CHECK(other.value == 1 + 2 + 3 + 4);
  CHECK(held.value == 1);

  rig.finish({.stream_id = 1, .task_id = 7, .subtype = queue::SqeSubtype::datadump});
  CHECK_FALSE(rig.device.synchronize(1));
  CHECK(held.value == 2);
}

TEST_CASE("one of the two dump bits is not enough for a report") {
  Counter counter;
  BareDevice rig;
  rig.submit({.post_p = true}, add_block, counter, false);
  rig.submit({.post_p = false}, add_block, counter, true);
  CHECK_FALSE(rig.device.synchronize(0));
  CHECK(counter.value == 2);
  CHECK(rig.channel.counts().posted == 0);
}

TEST_CASE("after a kernel fails its stream skips tasks until it is synchronized") {
  Counter counter;
  BareDevice rig;
  rig.submit({.task_id = 3}, fail_with_5, counter);
  rig.submit({.task_id = 4}, add_block, counter);
  const TaskFailure failure = rig.device.synchronize(0).value();
  CHECK(std::tuple(failure.task_id, failure.cause, failure.result) == std::tuple(3, TaskFailure::Cause::kernel, 5U));
  rig.submit({.task_id = 5}, add_block, counter);
  CHECK_FALSE(rig.device.synchronize(0));
  CHECK(counter.value == 1);
}

TEST_CASE("an SQE of another type, or a malformed one, is refused") {
  BareDevice rig;
  CHECK(rig.device.submit({std::byte{9}}).status() == Status::not_supported);
  CHECK(rig.device.submit({std::byte{3}}).reason() == "cannot run the SQE: aicpu.is_block at byte 26: 0 should be 1");
}

TEST_CASE("a stream fails instead of hanging when the worker has ended", "[.fresh]") {
  const ScratchDirectory directory;
  Counter counter;
  softdev::Runtime runtime({.plugin = {.library = plugin_path()}});
  REQUIRE(runtime.load_dump_info(*encode(load_of({op({})}))) == RuntimeError::none);
  runtime.channel().inject(hal::send_command.name, static_cast<hal::Error>(1), UINT64_MAX);
  REQUIRE(runtime.launch({2, 1}, add_block, counter.launch, true));
  CHECK(runtime.synchronize(2).failure.value().cause == TaskFailure::Cause::no_worker);
}

TEST_CASE("a host of revision 2 dumps through the same plugin", "[.fresh]") {
  const ScratchDirectory directory;
  Counter counter;
  softdev::Runtime runtime({.plugin = {.library = plugin_path(), .revision = 2}});
  REQUIRE(runtime.load_dump_info(*encode(load_of({op({output(address_of(&counter.value), 1)})}))) ==
          RuntimeError::none);
  REQUIRE(runtime.launch({2, 1}, add_block, counter.launch, true));
  REQUIRE(runtime.launch({2, 9}, add_block, counter.launch, true));
  CHECK(runtime.synchronize(2).error == RuntimeError::host_func_exe_failed);
  CHECK(payload_of("dump/" + files_under("dump").at(0)) == "\1");
}

// Under ThreadSanitizer a dump that still read a model's memory after its unload would show as a race,
// and under AddressSanitizer as a use after free. In any build it would show in the statistics.
TEST_CASE("loads, unloads and dumps on several streams race cleanly", "[.fresh]") {
  constexpr std::uint16_t kStreams = 4;
  constexpr std::uint64_t kReportsEach = 300;  // together more than the ring holds
  const ScratchDirectory directory;
  const CapturedStderr quiet;
  const kernel::Launch launch{.block_count = 1};
  softdev::Runtime runtime({.plugin = {.library = plugin_path()}, .monitor_period = std::chrono::milliseconds(1)});
  const auto apply = [&](const info::DumpInfo& message) {
    return runtime.load_dump_info(*encode(message)) == RuntimeError::none;
  };
  const auto model_on = [](const Buffer& memory, std::uint32_t model_id) {
    std::vector<info::Op> ops;
    ops.reserve(kStreams);
    for (std::uint16_t stream = 0; stream < kStreams; ++stream) ops.push_back(op({output(memory)}, 1, stream));
    return load_of(ops, info::DumpData::stats, model_id);
  };
  REQUIRE(apply(unload_of()));

  std::atomic<bool> done = false;
  const auto churn = [&](std::uint32_t model_id) {  // the two models keep taking each other's keys
    bool accepted = true;
    while (!done) {
      Buffer memory(1 << 16, std::byte{7});
      accepted &= apply(model_on(memory, model_id));
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      accepted &= apply(unload_of(model_id));
      std::ranges::fill(memory, std::byte{0});
    }
    return accepted;
  };
  const auto dump_repeatedly = [&](std::uint16_t stream) {
    std::size_t written = 0;
    for (std::uint64_t i = 0; i < kReportsEach; ++i) {
      written += runtime.launch({stream, 1}, nullptr, launch, true) && runtime.synchronize(stream).ok() ? 1 : 0;
    }
    return written;
  };
  std::array models{std::async(std::launch::async, churn, 1), std::async(std::launch::async, churn, 2)};
  std::vector<std::future<std::size_t>> streams;
  streams.reserve(kStreams);
  for (std::uint16_t stream = 0; stream < kStreams; ++stream)
    streams.push_back(std::async(std::launch::async, dump_repeatedly, stream));
  std::size_t written = 0;
  for (auto& stream : streams) written += stream.get();
  done = true;
  for (auto& model : models) CHECK(model.get());

  const std::vector<std::string> files = files_under("dump");
  CHECK(runtime.channel().counts().finished == kStreams * kReportsEach);
  CHECK(written > 0);
  CHECK(files.size() == written);
  CHECK(std::ranges::all_of(
      files, [](const std::string& file) { return read_text("dump/" + file).ends_with(",7,7,7,65536,0,0,0\n"); }));
}

}  // namespace
}  // namespace datadump::test
