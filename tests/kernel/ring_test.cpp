// The producer against the host. Files and commands are in test_kernel.py.
#include <cstdio>
#include <random>
#include <thread>

#include "runtime/kernel/ring/host.hpp"
#include "runtime/kernel/ring/marker.hpp"
#include "runtime/kernel/ring/producer/debug.hpp"
#include "runtime/kernel/ring/text.hpp"
#include "runtime/support/text.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/files.hpp"

namespace datadump::test {
namespace {

using namespace std::chrono_literals;
using ring::CoreKind;
using ring::RecordType;

// One ring, with the test as its host.
struct TestRing : ring::Sink {
  explicit TestRing(std::uint32_t size = 1024, CoreKind kind = CoreKind::aiv)
      : memory(ring::make_block(size, kind, 0)),
        block(memory.data(), size),
        reader(memory, *ring::read_front<ring::BlockHead>(memory)) {
    (kind == CoreKind::simt ? launch.simt_ring : launch.debug_ring) = memory.data();
    launch.simt_ring_size = launch.debug_ring_size = size;
  }

  void take(const ring::Source& source, const ring::Record& record) override {
    append_text(text, source, record, ring::Types::all);
    if (const auto* lost = std::get_if<ring::Dropped>(&record.body)) dropped += lost->count.value_or(0);
    skips += record.type == RecordType::skip ? 1 : 0;
    last.assign(record.raw.begin(), record.raw.end());
  }
  void damaged(const ring::Source& /*source*/, std::uint64_t offset, std::string_view reason) override {
    text += fmt::format("<{}: {}>", offset, reason);
  }
  std::string drain() {
    reader.drain(*this);
    return std::exchange(text, {});
  }

  Buffer memory;
  ring::Block block;
  ring::RingReader reader;
  kernel::Launch launch{.block_count = 1, .sub_block_count = 1};
  std::string text;
  Buffer last;
  std::uint64_t dropped = 0;
  int skips = 0;
};

template <class... Args>
auto line(std::string_view format, const Args&... args) {
  return ring::print_record(RecordType::print, ring::wire::CorePrint{}, {format}, args...);
}

// The text of a print record of `size` bytes.
std::string filling(std::size_t size, char letter) { return std::string(size - 33, letter); }

template <class... Args>
std::string printed(std::string_view format, const Args&... args) {
  TestRing ring;
  ring::CoreWriter(ring.block, CoreKind::aiv).write(line(format, args...));
  return ring.drain();
}

template <class Value>
std::string printed_by_c(const std::string& format, Value value) {
  std::array<char, 512> text{};
  return {text.data(), static_cast<std::size_t>(std::snprintf(text.data(), text.size(), format.c_str(), value))};
}

// Counts timestamps whose ids name their writer and whose cycles count up from 0.
struct OrderChecker : ring::Sink {
  void take(const ring::Source& /*source*/, const ring::Record& record) override {
    if (const auto* stamp = std::get_if<ring::TimestampInfo>(&record.body)) {
      wrong += stamp->cycle == next[0]++ ? 0 : 1;
    } else if (const auto* print = std::get_if<ring::Print>(&record.body)) {
      wrong += parse_number<std::uint64_t>(trimmed(print->text)) == next.at(print->block)++ ? 0 : 1;
    } else if (record.type != RecordType::skip) {
      ++wrong;
    }
  }
  void damaged(const ring::Source& /*source*/, std::uint64_t /*offset*/, std::string_view /*reason*/) override {
    ++wrong;
  }

  // Runs `write(index)` on each of `writers` threads, and drains until all are done.
  template <class Write>
  void drain_during(TestRing& ring, std::uint32_t writers, const Write& write) {
    std::atomic<std::uint32_t> done = 0;
    std::vector<std::jthread> threads;
    threads.reserve(writers);
    for (std::uint32_t index = 0; index < writers; ++index) {
      threads.emplace_back([&, index] {
        write(index);
        ++done;
      });
    }
    while (done < writers) {
      if (!ring.reader.drain(*this)) std::this_thread::sleep_for(10us);
    }
    ring.reader.drain(*this);
  }

  std::array<std::uint64_t, 4> next{};
  std::uint64_t wrong = 0;
};

TEST_CASE("a million records through a small ring arrive once each and in order", "[threads]") {
  constexpr std::uint64_t kRecords = 1'000'000;
  TestRing ring(8192);
  OrderChecker checker;
  checker.drain_during(ring, 1, [&](std::uint32_t /*writer*/) {
    const ring::CoreWriter writer(ring.block, CoreKind::aiv, 60s);
    ring::DataRecord<ring::wire::TimestampInfo> stamp{RecordType::timestamp, {}};
    for (std::uint64_t i = 0; i < kRecords; ++i) {
      stamp.fixed.cycle = i;
      // Lines of changing size move the place at which the ring wraps.
      i % 37 == 0 ? writer.write(line("%*d", i % 29, i)) : writer.write(stamp);
    }
  });
  CHECK(checker.next[0] == kRecords);
  CHECK(checker.wrong == 0);
}

TEST_CASE("the records of many threads arrive once each, and each thread's in order", "[threads]") {
  constexpr std::uint64_t kRecords = 10'000;
  TestRing ring(4096, CoreKind::simt);
  OrderChecker checker;
  checker.drain_during(ring, 4, [&](std::uint32_t writer) {
    kernel::Launch launch = ring.launch;
    launch.block_index = writer;
    const debug::Thread thread(&launch, 0);
    for (std::uint64_t i = 0; i < kRecords; i += writer == 0 ? 100 : 1) {
      if (writer != 0) thread.printf("%d%s", i, std::string(i % 23, ' '));
      // More than the ring holds, in one reservation.
      if (writer == 0)
        thread.warp_printf(100, "%s", [&](unsigned lane) { return std::tuple(std::to_string(i + lane)); });
    }
  });
  CHECK(checker.next == std::array{kRecords, kRecords, kRecords, kRecords});
  CHECK(checker.wrong == 0);
}

TEST_CASE("a core's ring wraps with a skip only if more than 8 bytes are left") {
  const auto [left, skips] = GENERATE(table<std::size_t, int>({{0, 0}, {8, 0}, {16, 1}, {40, 1}}));
  TestRing ring;
  std::ranges::fill(ring.block.ring(), std::byte{1});  // old data, which would read as a huge record
  const ring::CoreWriter writer(ring.block, CoreKind::aiv, 0ms);
  REQUIRE(writer.write(line(filling(400, 'a'))));
  ring.drain();
  REQUIRE(writer.write(line(filling(520 - left, 'b'))));
  REQUIRE(writer.write(line(filling(48, 'c'))));
  CHECK(ring.drain() == filling(520 - left, 'b') + filling(48, 'c'));
  CHECK(ring.skips == skips);
  CHECK(ring.block.write() == 48);
  CHECK(ring.block.published() == 3U + skips);
}

TEST_CASE("what does not fit is dropped and counted, and nothing unread is overwritten") {
  TestRing ring;
  const ring::CoreWriter writer(ring.block, CoreKind::aiv, 1ms);
  CHECK_FALSE(writer.write(line(filling(928, 'x'))));
  CHECK(writer.write(line(filling(920, 'a'))));
  CHECK_FALSE(writer.write(line("x")));
  CHECK(ring.drain() == filling(920, 'a'));
  CHECK(ring.dropped == 2);

  CHECK(writer.write(line(filling(880, 'b'))));
  CHECK_FALSE(writer.write(line(filling(40, 'x'))));  // it would make the positions equal, which means empty
  CHECK(ring.drain() == filling(880, 'b'));
  CHECK(ring.dropped == 3);

  TestRing shared(1024, CoreKind::simt);
  debug::Thread(&shared.launch, 0).printf(std::string(920, 'x'));
  CHECK(shared.drain().empty());
  CHECK(shared.dropped == 1);
}

TEST_CASE("the shape of a dropped tensor does not pass to the next") {
  TestRing ring;
  debug::Core core(&ring.launch);
  const std::vector<std::int32_t> values(400, 7);
  core.shape({20, 20});
  core.tensor(1, {values.data(), 400});
  core.tensor(2, {values.data(), 2}, debug::Position::reg);
  CHECK(ring.drain() ==
        "[AIV Block 0] DumpTensor: desc=2, addr=0x0, data_type=int32, position=REG, dump_size=2\n[7, 7]\n");
  CHECK(ring.dropped == 2);
}

TEST_CASE("without a host, or after it has closed a broken ring, nothing is written") {
  const kernel::Launch bare{.block_count = 1, .sub_block_count = 1};
  debug::Core(&bare).printf("%d", 1);
  CHECK_THROWS_AS(DATADUMP_ASSERT(debug::Thread(&bare, 0), 1 > 2), debug::Trap);

  TestRing ring;
  ring.block.write() = 928;
  CHECK(ring.drain() == "<56: a ring of 920 bytes cannot be read at 0 and written at 928>");
  const Buffer before = ring.memory;
  debug::Core(&ring.launch).printf("%d", 1);
  CHECK(ring.memory == before);
  CHECK(ring.drain().empty());
}

TEST_CASE("staged records wrap like any other, and stop at the first that does not fit") {
  TestRing ring(4096);
  const debug::Core core(&ring.launch);
  for (const char letter : {'a', 'b', 'c'}) {  // the third crosses the ring's end
    {
      debug::VectorFunction function(core);
      for (int i = 0; i < 3; ++i) function.printf(filling(600, letter));
      function.printf(filling(232, 'x'));  // 2,032 bytes in all
      function.printf("x");
      CHECK(ring.drain().empty());
    }
    CHECK(ring.drain() == std::string(3 * filling(600, letter).size(), letter));
  }
  CHECK(ring.skips == 1);
  CHECK(ring.dropped == 6);
}

TEST_CASE("the producer writes the bytes that Ascend C does") {
  const auto record_in = [](const char* file, std::size_t offset, std::size_t size) {
    const Buffer bytes = read_file(vectors() / "kernel-ring" / file);
    return Buffer(&bytes[offset], &bytes[offset + size]);
  };
  TestRing ring;
  ring.launch = {.block_index = 3,
                 .block_count = 4,
                 .debug_ring = ring.memory.data(),
                 .debug_ring_size = ring.memory.size(),
                 .core_type = kernel::CoreType::cube,
                 .sub_block_count = 1};
  std::jthread host([&] {
    while (!ring.reader.drain(ring)) std::this_thread::sleep_for(100us);
  });
  CHECK_THROWS_AS(debug::Core(&ring.launch).fail({"k.cpp", 42, "void k()", "n < 4"}, "n=%d\n", 9), debug::Trap);
  host.join();
  CHECK(ring.last == record_in("assert/asc_kernel_data_aic_3.bin", 56, 176));

  TestRing shared(1024, CoreKind::simt);
  shared.launch.block_index = 1;
  debug::Thread(&shared.launch, 1).printf("v=%f\n", 0.25F);
  shared.drain();
  CHECK(shared.last == record_in("simt/asc_kernel_data_simt_0.bin", 264, 72));
}

TEST_CASE("flags, width and precision print as C prints them") {
  std::mt19937_64 random(7);
  constexpr std::array kEdges{0.0, -0.0, 0.5, 1.0, 9.9999996, 1e-5, 0.0001, 123456.5, 1e300, HUGE_VAL, -HUGE_VAL};
  for (int round = 0; round < 5000; ++round) {
    std::string format = "%";
    for (const char flag : std::string_view("-+ #0")) format.append(random() % 3 == 0 ? 1 : 0, flag);
    if (random() % 2 == 0) format += std::to_string(1 + random() % 24);
    if (random() % 2 == 0) format += "." + std::to_string(random() % 20);
    const auto integer = static_cast<long long>(random()) >> random() % 64;
    const double real = random() % 3 == 0
                            ? kEdges.at(random() % kEdges.size())
                            : std::ldexp(static_cast<double>(integer), static_cast<int>(random() % 90) - 80);
    const char whole = "diuxXo"[random() % 6];
    const char fraction = "feEgGaA"[random() % 7];
    INFO(format << whole << fraction << " of " << integer << " and " << real);
    REQUIRE(printed(format + "ll" + whole, integer) == printed_by_c(format + "ll" + whole, integer));
    REQUIRE(printed(format + "h" + whole, integer) == printed_by_c(format + "h" + whole, static_cast<int>(integer)));
    REQUIRE(printed(format + fraction, real) == printed_by_c(format + fraction, real));
    const auto narrow = static_cast<float>(integer % 100'000) / 64;
    REQUIRE(printed(format + fraction, narrow) == printed_by_c(format + fraction, double{narrow}));
    REQUIRE(printed(format + "s", "some text") == printed_by_c(format + "s", "some text"));
  }
  CHECK(printed("%*d|%-*d|%*d|%.*f|%.*f", 3, 1, 3, 2, -3, 3, 1, 0.25, -1, 0.25) == "  1|2  |3  |0.2|0.250000");
  CHECK(printed("%3c|%hhd|%zu|%s|%p", 'x', 255, sizeof(int), static_cast<const char*>(nullptr), nullptr) ==
        "  x|-1|4|(null)|0");
}

TEST_CASE("a format is data") {
  int target = 0;
  CHECK(printed("%n|%d|%y|%d|%s|%", &target, 1, 2) == "%n|1|%y|2|%s|%");
  CHECK(target == 0);
  CHECK(printed("%99999999999999999999d|%.4097f|%d", 1, 2.0, 3) == "%99999999999999999999d|%.4097f|3");
  CHECK(printed("%4096.4096f", -1e308).size() == 4407);
  CHECK(printed("a%s", 1 << 20) == "<80: argument 1 is not a string inside it>");
  CHECK(printed("a%s", -8) == "<80: argument 1 is not a string inside it>");
  CHECK(ring::for_terminal("a\x1b[2J\tb\r\n\n") == "a\\x1b[2J\tb\\x0d\n\n");
}

TEST_CASE("blocks that share a core from several streams lose nothing", "[threads]") {
  std::string text;
  ring::Host host({.print = [&](std::string_view more) { text += more; }, .block_size = 1});
  const auto chatty = [](const kernel::Launch* launch) -> std::uint32_t {
    for (int i = 0; i < 50; ++i) debug::Core(launch).printf("%d\n", i);
    return 0;
  };
  {
    const auto run = [&] { kernel::run_blocks(*+chatty, {.block_count = 2, .sub_block_count = 2}, &host); };
    const std::array streams{std::jthread(run), std::jthread(run), std::jthread(run)};
  }
  CHECK(host.finish());
  for (int block = 0; block < 4; ++block) {
    std::string seen;
    std::string wanted;
    const std::string prefix = fmt::format("[AIV Block {}/4] ", block);
    for (std::string_view each : split(text, '\n')) seen += consume_prefix(each, prefix) ? std::string(each) + " " : "";
    for (int i = 0; i < 150; ++i) wanted += fmt::format("{} ", i % 50);
    CHECK(seen == wanted);
  }
}

TEST_CASE("only a library that was built with the producer is marked") {
  CHECK(ring::is_marked(built("tests/libdebug_kernels.so")));
  CHECK_FALSE(ring::is_marked(built("tests/libaicpu_kernels.so")));
  CHECK_FALSE(ring::is_marked(vectors() / "README.md"));
}

}  // namespace
}  // namespace datadump::test
