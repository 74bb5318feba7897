// The pack and the buffer, through the plugin and with the software device's round trip.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

#include <benchmark/benchmark.h>

#include "runtime/support/tree_walk.hpp"
#include "schema/op_mapping.hpp"
#include "tests/bench/harness.hpp"

namespace datadump::bench {
namespace {

constexpr std::uint32_t kLongRunModelId = 1;
constexpr std::size_t kKeptSize = 4096;  // larger dumps are deleted as they go, or write-back would be what is timed
constexpr std::int64_t kSlowBytesPerMicrosecond = 20;

std::atomic<bool> is_disk_slow = false;

softdev::Runtime& packing_runtime() {
  static softdev::Runtime& instance = runtime_with("DATADUMP_STORE", "pack");
  return instance;
}

double disk_used() {
  double bytes = 0;
  for (const std::string& path : find_files(scratch(), {}, [](const Outcome&) {})) {
    struct stat status {};
    if (::stat(path.c_str(), &status) == 0) bytes += 512.0 * static_cast<double>(status.st_blocks);
  }
  return bytes;
}

// So that no tensor is one that the pack has already.
void make_new(std::span<std::byte> tensor) {
  static std::uint16_t serial = 0;
  ++serial;
  std::memcpy(tensor.data(), &serial, sizeof(serial));
}

void add_pack_row(std::string_view what, info::DumpData data, std::size_t size, int pairs,
                  std::optional<double> target) {
  add({.work = fmt::format("Pack {}", what),
       .baseline = "the same as a file",
       .target = target,
       .pairs = pairs,
       .set_up = [=](const auto& measure) {
         const Pages tensor(size, Pages::Size::huge);
         const Buffer blob = one_op_load(kLongRunModelId, data, DataType::float16, tensor.bytes());
         load(blob);
         load(blob, packing_runtime());
         measure({.subject = [] { dump_through_plugin({}, packing_runtime()); },
                  .baseline = [] { dump_through_plugin({}); },
                  .tidy_up =
                      [&] {
                        if (size <= kKeptSize) return;
                        unload(kLongRunModelId + 1, packing_runtime());  // which closes the pack
                        empty_scratch();
                      },
                  .before_subject = [&] { make_new(tensor.bytes()); },
                  .before_baseline = [&] { make_new(tensor.bytes()); }});
         unload(kLongRunModelId);
         unload(kLongRunModelId, packing_runtime());
         empty_scratch();
       }});
}

// What no sink can get below.
void add_round_trip_row() {
  add({.work = "Pack nothing: the round trip alone",
       .baseline = "a 4 KiB op as a file",
       .target = std::nullopt,
       .pairs = 5001,
       .set_up = [](const auto& measure) {
         const Pages tensor(4096, Pages::Size::huge);
         load(one_op_load(kLongRunModelId, info::DumpData::tensor, DataType::float16, tensor.bytes()));
         // After a protobuf dump info, a task without an operator is a success.
         load(*encode(mapping::OpMappingInfo{.dump_path = scratch(),
                                             .flag = static_cast<std::uint32_t>(info::Action::load)}),
              packing_runtime());
         measure({.subject = [] { dump_through_plugin({}, packing_runtime()); },
                  .baseline = [] { dump_through_plugin({}); }});
         unload(kLongRunModelId);
         empty_scratch();
       }});
}

// With one tensor to an operator, each has a whole name and frame to pay for.
void add_statistics_size_row() {
  constexpr int kRows = 10'000;
  add({.work = "Pack 10,000 rows of statistics",
       .baseline = "the same as files",
       .target = std::nullopt,
       .pairs = 3,
       .set_up = [](const auto& measure) {
         const Pages tensor(4096, Pages::Size::huge);
         const Buffer blob = one_op_load(kLongRunModelId, info::DumpData::stats, DataType::float16, tensor.bytes());
         const auto dump_all = [&](softdev::Runtime& through) {
           load(blob, through);
           for (int row = 0; row < kRows; ++row) dump_through_plugin({}, through);
           unload(kLongRunModelId, through);
         };
         Amount disk{"its disk for each tensor, in bytes", 200};
         measure({.subject =
                      [&] {
                        dump_all(packing_runtime());
                        disk.value = disk_used() / kRows;
                      },
                  .baseline = [&] { dump_all(runtime()); },
                  .amount = &disk,
                  .tidy_up = empty_scratch,
                  .before_subject = empty_scratch});
       }});
}

void add_buffer_row() {
  constexpr std::size_t kSize = std::size_t{16} << 20;
  add({.work = "Buffer 16 MiB while the disk takes 20 MB/s",
       .baseline = "memcpy",
       .target = 1.5,
       .pairs = 9,
       .set_up = [](const auto& measure) {
         softdev::Runtime& buffering = runtime_with("DATADUMP_BUFFER", "64M");
         const Pages tensor(kSize, Pages::Size::huge);
         const Pages copies(2 * kSize, Pages::Size::huge);
         const Buffer blob = one_op_load(kLongRunModelId, info::DumpData::tensor, DataType::float16, tensor.bytes());
         const auto copy_to = [&](std::size_t half) {
           benchmark::DoNotOptimize(std::memcpy(&copies.bytes()[half * kSize], tensor.bytes().data(), kSize));
         };
         is_disk_slow = true;
         // Each side times the second of two, so the disk is still busy with the first dump.
         measure({.subject = [&] { dump_through_plugin({}, buffering); },
                  .baseline = [&] { copy_to(1); },
                  .tidy_up =
                      [&] {
                        unload(kLongRunModelId, buffering);
                        empty_scratch();
                      },
                  .before_subject =
                      [&] {
                        load(blob, buffering);
                        dump_through_plugin({}, buffering);
                      },
                  .before_baseline = [&] { copy_to(0); }});
         is_disk_slow = false;
       }});
}

// The writer then sleeps when a dump comes, and is woken by it.
void add_rested_buffer_row(Pages::Size pages) {
  constexpr std::size_t kSize = std::size_t{16} << 20;
  add({.work = fmt::format("Buffer 16 MiB after a rest of 50 ms{}", pages == Pages::Size::small ? ", small pages" : ""),
       .baseline = "memcpy after one",
       .target = 1.5,
       .pairs = 31,
       .set_up = [=](const auto& measure) {
         softdev::Runtime& buffering = runtime_with("DATADUMP_BUFFER", "64M");
         const Pages tensor(kSize, pages), copy(kSize, Pages::Size::huge);
         const auto rest = [] { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
         load(one_op_load(kLongRunModelId, info::DumpData::tensor, DataType::float16, tensor.bytes()), buffering);
         measure({.subject = [&] { dump_through_plugin({}, buffering); },
                  .baseline =
                      [&] { benchmark::DoNotOptimize(std::memcpy(copy.bytes().data(), tensor.bytes().data(), kSize)); },
                  .before_subject = rest,
                  .before_baseline = rest});
         unload(kLongRunModelId, buffering);
         empty_scratch();
       }});
}

}  // namespace

void add_long_run_rows() {
  add_round_trip_row();
  add_pack_row("a 4 KiB op", info::DumpData::tensor, std::size_t{4} << 10, 5001, 0.55);
  add_pack_row("a 16 MiB op", info::DumpData::tensor, std::size_t{16} << 20, 31, std::nullopt);
  add_pack_row("the statistics of 64 MiB", info::DumpData::stats, std::size_t{64} << 20, 31, std::nullopt);
  add_statistics_size_row();
  add_buffer_row();
  add_rested_buffer_row(Pages::Size::huge);
  add_rested_buffer_row(Pages::Size::small);
}

}  // namespace datadump::bench

// The plugin binds to this one, and so meets a slow disk.
extern "C" [[gnu::visibility("default")]] ssize_t writev(int descriptor, const iovec* pieces, int count) {
  using namespace datadump::bench;
  if (is_disk_slow) {
    std::int64_t size = 0;
    for (const iovec& piece : std::span(pieces, count)) size += static_cast<std::int64_t>(piece.iov_len);
    std::this_thread::sleep_for(std::chrono::microseconds(size / kSlowBytesPerMicrosecond));
  }
  return ::syscall(SYS_writev, descriptor, pieces, count);
}
