// Validating, encoding and loading dump infos.
#include <cstring>
#include <stdexcept>

#include <benchmark/benchmark.h>

#include "tests/bench/dump_info.h"
#include "tests/bench/harness.hpp"

namespace datadump::bench {
namespace {

template <class Descriptor>
Descriptor descriptor(std::uint64_t address) {
  Descriptor tensor;
  tensor.data_type = DataType::float16;
  tensor.address_type = info::AddressType::raw;
  tensor.region = {.address = address, .size = std::uint64_t{64} * 56 * 56 * 2};
  tensor.shape = tensor.original_shape = {{1, 64, 56, 56}};
  return tensor;
}

// Each operator has two inputs and an output, with two shapes of rank 4 each: about 470 bytes.
// Its ids count on from `first_key`, 4,096 tasks to a stream.
info::DumpInfo model(std::uint32_t model_id, std::uint32_t op_count, std::uint32_t first_key = 0) {
  std::vector<info::Op> ops;
  for (std::uint32_t key = first_key; key < first_key + op_count; ++key) {
    const std::uint64_t address = (std::uint64_t{key} + 1) << 24;
    ops.push_back({.task_id = key % 4096,
                   .stream_id = key / 4096,
                   .name = fmt::format("backbone/conv2d_{:07}", key),
                   .type = "Conv2D",
                   .inputs = {{descriptor<info::Input>(address), descriptor<info::Input>(address + (1 << 20))}},
                   .outputs = {{descriptor<info::Output>(address + (2 << 20))}}});
  }
  return {.model_name = "bench",
          .ops = std::move(ops),
          .model = {.action = info::Action::load, .model_id = model_id},
          .dump_path = scratch()};
}

template <class T>
void require(const ddgen::Result<T>& result) {
  if (!result) throw std::runtime_error(result.error().message());
  benchmark::DoNotOptimize(result);
}

struct Subjects {
  info::DumpInfo message = model(1, 10'000);
  Buffer blob = *encode(message);
  Buffer output = blob;
};

// Each side runs once untimed first. Otherwise the memcpy would find its buffers pushed out of the
// cache by the subject, and the ratio would flatter us.
void add_against_memcpy(
    const std::string& work, double target, void (*subject)(Subjects&), void (*tidy_up)() = [] {}) {
  const auto set_up = [=](const auto& measure) {
    Subjects data;
    const auto copy = [&] {
      std::memcpy(data.output.data(), data.blob.data(), data.blob.size());
      benchmark::ClobberMemory();
    };
    const auto warm_up = [&] {
      subject(data);
      tidy_up();
    };
    measure({.subject = [&] { subject(data); },
             .baseline = copy,
             .tidy_up = tidy_up,
             .before_subject = warm_up,
             .before_baseline = copy});
  };
  add({.work = work, .baseline = "memcpy of the blob", .target = target, .pairs = 301, .set_up = set_up});
}

void add_c_row() {
  add({.work = "Validate them in C",
       .baseline = "the same in C++",
       .target = 1.3,
       .pairs = 301,
       .set_up = [](const auto& measure) {
         const Buffer blob = *encode(model(1, 10'000));
         const auto in_c = [&] {
           if (datadump_info_dump_info_validate(blob.data(), blob.size(), nullptr) != DDGEN_OK) {
             throw std::runtime_error("the C codec refuses the blob");
           }
         };
         measure({.subject = in_c, .baseline = [&] { require(info::DumpInfo::parse(blob)); }});
       }});
}

// The plugin has one table, which is filled and emptied between the timed calls.
void add_small_load_row() {
  add({.work = "Load 10 ops beside 100,000",
       .baseline = "the same, table empty",
       .target = 2,
       .pairs = 41,
       .set_up = [](const auto& measure) {
         const Buffer large = *encode(model(1, 100'000));
         const Buffer small = *encode(model(2, 10, 200'000));
         const auto load_small = [&] { load(small); };
         const auto settle = [&] {  // the large load or unload has just emptied the caches
           for (int i = 0; i < 3; ++i) {
             load(small);
             unload(2);
           }
         };
         measure({.subject = load_small,
                  .baseline = load_small,
                  .tidy_up = [] { unload(2); },
                  .before_subject =
                      [&] {
                        load(large);
                        settle();
                      },
                  .before_baseline =
                      [&] {
                        unload(1);
                        settle();
                      }});
         unload(1);
       }});
}

}  // namespace

void add_dump_info_rows() {
  add_against_memcpy("Validate 10,000 ops (4.7 MB)", 4,
                     [](Subjects& data) { require(info::DumpInfo::parse(data.blob)); });
  add_c_row();
  add_against_memcpy("Encode them into a buffer", 8,
                     [](Subjects& data) { require(encode_into(data.output, data.message)); });
  add_against_memcpy("Encode them into a new vector", 8, [](Subjects& data) { require(encode(data.message)); });
  add_against_memcpy(
      "Load them through the plugin", 8, [](Subjects& data) { load(data.blob); }, [] { unload(1); });
  add_small_load_row();
}

}  // namespace datadump::bench
