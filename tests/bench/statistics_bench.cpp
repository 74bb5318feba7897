// Statistics of one large tensor, from the task's launch to its finish: the address check, the
// software device's round trip and the CSV file are all inside the time.
#include <cmath>
#include <cstring>
#include <random>

#include <benchmark/benchmark.h>

#include "runtime/tensor/elements.hpp"
#include "tests/bench/harness.hpp"
#include "tests/bench/plain_read.hpp"

namespace datadump::bench {
namespace {

constexpr std::size_t kSummarizedSize = std::size_t{64} << 20;
constexpr std::uint32_t kModelId = 1;

// Random bits, and for an 8-bit float any finite code. A wider float has the top bit of its exponent cleared, which
// makes it finite; with `specials`, one in 64 becomes a NaN or an infinity instead.
void fill(std::span<std::byte> bytes, const DataTypeRow& type, bool specials) {
  std::mt19937_64 random(1);
  const std::size_t width = *type.bits / 8;
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    std::uint64_t code = random();
    if (*type.bits == 8 && !is_integer(*type.encoding)) {
      while (!std::isfinite(float_value(type, code & 0xFF))) code = random();
    } else if (type.exponent_bits) {
      const int mantissa_bits = *type.bits - 1 - *type.exponent_bits;
      const std::uint64_t exponent = ((std::uint64_t{1} << *type.exponent_bits) - 1) << mantissa_bits;
      code &= ~(std::uint64_t{1} << (*type.bits - 2));
      if (specials && random() % 64 == 0) code = (code >> mantissa_bits << mantissa_bits) | exponent | random() % 2;
    }
    std::memcpy(&bytes[at], &code, width);
  }
}

void add_row(DataType type, Pages::Size pages, bool specials, std::optional<double> target) {
  add({.work = fmt::format("Statistics, 64 MiB {}{}{}", name(type), specials ? ", with NaN and Inf" : "",
                           pages == Pages::Size::small ? ", small pages" : ""),
       .baseline = "plain SIMD read",
       .ratio = Ratio::share,
       .target = target,
       .pairs = 61,
       .set_up = [=](const auto& measure) {
         const Pages tensor(kSummarizedSize, pages);
         fill(tensor.bytes(), *describe(type), specials);
         load(one_op_load(kModelId, info::DumpData::stats, type, tensor.bytes()));
         measure({.subject = [] { dump_through_plugin({}); },
                  .baseline = [&] { benchmark::DoNotOptimize(plain_read(tensor.bytes())); },
                  .tidy_up = empty_scratch});
         unload(kModelId);
       }});
}

}  // namespace

void add_statistics_rows() {
  using enum DataType;
  for (const auto& [type, target] : {std::pair(float32, 0.6), {int8, 0.6}, {float16, 0.7}, {bfloat16, 0.7}}) {
    add_row(type, Pages::Size::huge, false, target);
    if (type != int8) add_row(type, Pages::Size::huge, true, target);
    add_row(type, Pages::Size::small, false, 0.65);
  }
  for (const DataType type : {int32, float64}) add_row(type, Pages::Size::huge, false, std::nullopt);
  for (const DataType type : {float8_e4m3fn, float8_e5m2, float8_e8m0, hifloat8})
    add_row(type, Pages::Size::huge, false, 0.3);
}

}  // namespace datadump::bench
