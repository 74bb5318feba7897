#include "runtime/tensor/statistics.hpp"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <set>

#include "runtime/format/statistics_csv.hpp"
#include "runtime/tensor/elements.hpp"
#include "runtime/tensor/l2_norm.hpp"
#include "runtime/tensor/non_finite.hpp"
#include "runtime/tensor/statistics_kernels.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/simd_targets.hpp"

namespace datadump::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();

double value(DataType type, std::uint64_t code) { return float_value(*describe(type), code); }

Statistics statistics_of(DataType type, Bytes bytes, const Shape& shape = {}) {
  auto accumulator = *StatisticsAccumulator::for_type(type);
  accumulator.leave_out_padding(shape, bytes.size());
  accumulator.add(bytes);
  return accumulator.result();
}

// Max, Min, Avg, Count and the three counts, as the CSV has them.
template <class T>
std::string cells(DataType type, const std::vector<T>& values, const Shape& shape = {}) {
  const std::string row =
      to_csv({.shape = {}, .statistics = statistics_of(type, std::as_bytes(std::span(values)), shape)});
  const std::size_t start = row.find(",,") + 2;
  return row.substr(start, row.size() - start - 1);
}

// The plainest way, one element at a time.
void check_against_plain_loop(const DataTypeRow& type, Bytes bytes, const Statistics& found) {
  Statistics expected;
  long double min = HUGE_VALL;
  long double max = -HUGE_VALL;
  long double sum = 0;
  long double magnitudes = 0;
  for (std::size_t bit = 0; bit < bytes.size() * 8; bit += *type.bits) {
    std::uint64_t code = 0;
    std::memcpy(&code, &bytes[bit / 8], (*type.bits + 7) / 8);
    code = (code >> bit % 8) & (~std::uint64_t{0} >> (64 - *type.bits));
    const long double element =
        is_integer(*type.encoding) ? static_cast<long double>(integer_value(type, code)) : float_value(type, code);
    ++expected.count;
    expected.nans += std::isnan(element) ? 1 : 0;
    expected.negative_infinities += element == -HUGE_VALL ? 1 : 0;
    expected.positive_infinities += element == HUGE_VALL ? 1 : 0;
    min = element < min ? element : min;
    max = element > max ? element : max;
    sum += element;
    magnitudes += std::abs(element);
  }
  const auto widened = [](auto number) { return static_cast<long double>(number); };
  CHECK(std::tuple(found.count, found.nans, found.negative_infinities, found.positive_infinities) ==
        std::tuple(expected.count, expected.nans, expected.negative_infinities, expected.positive_infinities));
  if (expected.nans < expected.count) {
    CHECK(std::visit(widened, *found.min) == min);
    CHECK(std::visit(widened, *found.max) == max);
  }
  if (std::isfinite(sum)) {
    CHECK(std::abs(*found.mean - sum / expected.count) <= 1e-12L * magnitudes / expected.count);
  } else {
    CHECK((std::isnan(sum) ? std::isnan(*found.mean) : *found.mean == sum));
  }
}

TEST_CASE("narrow floats have their published limits and special codes") {
  using enum DataType;
  struct Limits {
    DataType type;
    double largest, smallest;
    int nans, infinities;
  };
  for (const Limits& expected : {Limits{float16, 65504, 0x1p-24, 2046, 2},
                                 {bfloat16, 0x1.FEp127, 0x1p-133, 254, 2},
                                 {float8_e5m2, 57344, 0x1p-16, 6, 2},
                                 {float8_e4m3fn, 448, 0x1p-9, 2, 0},
                                 {float8_e8m0, 0x1p127, 0x1p-127, 1, 0},
                                 {hifloat8, 32768, 0x1p-22, 1, 2},
                                 {float4_e2m1, 6, 0.5, 0, 0},
                                 {float4_e1m2, 1.75, 0.25, 0, 0}}) {
    INFO(name(expected.type));
    std::multiset<double> positive;
    int nans = 0;
    int infinities = 0;
    for (std::uint64_t code = 0; code < 1U << *describe(expected.type)->bits; ++code) {
      const double each = value(expected.type, code);
      nans += std::isnan(each) ? 1 : 0;
      infinities += std::isinf(each) ? 1 : 0;
      if (each > 0 && each < kInf) positive.insert(each);
    }
    CHECK(std::tuple(*positive.rbegin(), *positive.begin(), nans, infinities) ==
          std::tuple(expected.largest, expected.smallest, expected.nans, expected.infinities));
    CHECK(std::adjacent_find(positive.begin(), positive.end()) == positive.end());
  }
}

TEST_CASE("hifloat8 decodes at each exponent width") {
  const std::vector<std::pair<int, double>> known{
      {0x08, 1},  {0x0C, 1.5},      {0x10, 2},   {0x18, 0.5},     {0x20, 4},       {0x2F, 15}, {0x38, 0.125},
      {0x40, 16}, {0x5F, 0x1.Cp-7}, {0x60, 256}, {0x7E, 0x1p-15}, {0x07, 0x1p-16}, {0x88, -1}, {0xEF, -kInf}};
  for (const auto& [code, expected] : known) CHECK(value(DataType::hifloat8, code) == expected);
}

TEST_CASE("the decoder agrees with the CPU on float32, bfloat16 and float64") {
  std::mt19937_64 random(1);
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  int agreed = 0;
  for (std::uint32_t i = 0; i <= 0xFFFF; ++i) {
    const std::uint64_t bits = random();
    const auto low = static_cast<std::uint32_t>(bits);
    agreed += same(value(DataType::float64, bits), std::bit_cast<double>(bits)) &&
              same(value(DataType::float32, low), std::bit_cast<float>(low)) &&
              same(value(DataType::bfloat16, i), std::bit_cast<float>(i << 16));
  }
  CHECK(agreed == 0x10000);
}

TEST_CASE("every SIMD target gets all patterns of the 8-bit and 16-bit floats right") {
  on_every_simd_target([] {
    for (const DataType type : {DataType::float16, DataType::bfloat16, DataType::float8_e4m3fn, DataType::float8_e5m2,
                                DataType::float8_e8m0, DataType::hifloat8}) {
      const unsigned bits = *describe(type)->bits;
      INFO(name(type));
      std::vector<std::uint32_t> wrong;
      std::array<std::uint16_t, simd::kGranule / 2> codes{};
      for (std::uint32_t code = 0; code < 1U << bits; ++code) {
        codes.fill(static_cast<std::uint16_t>(bits == 8 ? code * 0x101 : code));
        const Statistics found = statistics_of(type, std::as_bytes(std::span(codes)));
        const double expected = value(type, code);
        const auto is = [&](double each) { return std::isnan(expected) ? std::isnan(each) : each == expected; };
        const auto all_if = [&](bool condition) { return condition ? simd::kGranule * 8 / bits : 0; };
        if (!is(std::get<double>(*found.min)) || !is(std::get<double>(*found.max)) || !is(*found.mean) ||
            found.nans != all_if(std::isnan(expected)) || found.positive_infinities != all_if(expected == kInf) ||
            found.negative_infinities != all_if(expected == -kInf)) {
          wrong.push_back(code);
        }
      }
      CHECK(wrong.empty());
    }
  });
}

TEST_CASE("on every SIMD target, random tensors at any alignment and in any pieces match a plain loop") {
  on_every_simd_target([] {
    std::mt19937_64 random(2);
    for (const DataTypeRow& type : kDataTypeRows) {
      if (!type.encoding) continue;
      const std::size_t width = (*type.bits + 7) / 8;
      for (int round = 0; round < 12; ++round) {
        INFO(type.name << ", round " << round);
        const std::size_t size =
            width * (1 + random() % (round < 2 && *type.bits > 4 ? 3 * simd::kMaxBlock / width : 200));
        Buffer storage(size + round);
        const auto bytes = std::span(storage).subspan(round);
        for (std::byte& each : bytes) each = static_cast<std::byte>(random());
        // With the top bit of the exponent clear a float is finite. Some rounds then get a few specials.
        for (std::size_t top = width - 1; type.exponent_bits && top < size; top += width) bytes[top] &= std::byte{0xBF};
        for (int i = 0; type.encoding == Encoding::ieee_float && round % 2 == 1 && i < round; ++i) {
          const std::uint64_t sign_and_exponent = ((random() % 2 + 1) << *type.exponent_bits) - 1;
          const std::uint64_t code =
              sign_and_exponent << (*type.bits - 1 - *type.exponent_bits) | (random() % 4 == 0 ? 1 : 0);
          std::memcpy(&bytes[random() % (size / width) * width], &code, width);
        }
        auto accumulator = *StatisticsAccumulator::for_type(type.value);
        const std::size_t cut = random() % (size / width) * width;
        accumulator.add(bytes.first(cut));
        accumulator.add(bytes.subspan(cut));
        check_against_plain_loop(type, bytes, accumulator.result());
      }
    }
  });
}

TEST_CASE("no lane overflows on tensors that are all at their limit") {
  using enum DataType;
  constexpr std::size_t kCount = 100'000;
  on_every_simd_target([] {
    CHECK(cells(int8, std::vector<std::int8_t>(kCount, -128)) == "-128,-128,-128,100000,0,0,0");
    CHECK(cells(uint16, std::vector<std::uint16_t>(kCount, 65535)) == "65535,65535,65535,100000,0,0,0");
    CHECK(cells(int64, std::vector(kCount, INT64_MIN)) ==
          "-9223372036854775808,-9223372036854775808,-9.22337e+18,100000,0,0,0");
    CHECK(cells(uint64, std::vector(kCount, UINT64_MAX)) ==
          "18446744073709551615,18446744073709551615,1.84467e+19,100000,0,0,0");
    CHECK(cells(float32, std::vector(kCount, 3.4e38F)) == "3.4e+38,3.4e+38,3.4e+38,100000,0,0,0");
    CHECK(cells(float64, std::vector(kCount, -1.7e308)) == "-1.7e+308,-1.7e+308,-1.7e+308,100000,0,0,0");
    CHECK(cells(float16, std::vector<std::uint16_t>(kCount, 0xFE00)) == "nan,nan,nan,100000,100000,0,0");
  });
}

TEST_CASE("integers are summed exactly") {
  std::vector<std::int64_t> values(1000, INT64_MAX);
  std::fill_n(values.begin(), 500, -INT64_MAX + 1);
  CHECK(statistics_of(DataType::int64, std::as_bytes(std::span(values))).mean == 0.5);
}

TEST_CASE("the padding in the last byte of a sub-byte tensor is left out") {
  const std::vector<std::uint8_t> nibbles{0x21, 0x83};
  CHECK(cells(DataType::int4, nibbles, {3}) == "3,1,2,3,0,0,0");
  CHECK(cells(DataType::int4, nibbles, {4}) == "3,-8,-0.5,4,0,0,0");
  CHECK(cells(DataType::int4, nibbles, {1}) == "3,-8,-0.5,4,0,0,0");  // a shape that does not explain the size
  CHECK(cells(DataType::uint1, std::vector<std::uint8_t>{0xFF, 0xC0}, {10}) == "1,1,1,10,0,0,0");
}

TEST_CASE("an empty tensor has a count of 0 and no extremes") {
  CHECK(cells(DataType::float32, std::vector<float>()) == ",,,0,0,0,0");
  CHECK(cells(DataType::int4, std::vector<std::uint8_t>(), {0, 3}) == ",,,0,0,0,0");
}

TEST_CASE("the caller's floating-point traps neither fire nor change") {
  std::vector<float> values(100, 1);
  values[3] = std::numeric_limits<float>::infinity();
  values[11] = -values[3];
  const std::vector<double> large(100, 1.7e308);
  if (::feenableexcept(FE_INVALID | FE_OVERFLOW) < 0) {
    SUCCEED();
    WARN("skipped: this processor has no floating-point traps, which are optional on Arm");
    return;
  }
  const int enabled = ::fegetexcept();
  const Statistics with_infinities = statistics_of(DataType::float32, std::as_bytes(std::span(values)));
  const Statistics near_overflow = statistics_of(DataType::float64, std::as_bytes(std::span(large)));
  CHECK(::fedisableexcept(FE_ALL_EXCEPT) == enabled);
  CHECK(std::isnan(*with_infinities.mean));
  CHECK(near_overflow.mean == 1.7e308);
}

// Every mode that changes results, as a fast-math library or a framework may leave them.
std::fenv_t careless_float_environment() {
  std::fenv_t environment;
  std::fegetenv(&environment);
#if defined(__aarch64__)
  environment.__fpcr |= 1 << 26 | 1 << 25 | 1 << 24 | 1 << 19;  // fp16 without Inf, default NaN, two flushes to zero
#elif defined(__x86_64__)
  environment.__mxcsr |= 1 << 15 | 1 << 6;  // flush to zero, subnormals are zero
#endif
  return environment;
}

TEST_CASE("the caller's flush-to-zero and rounding modes neither count nor change, on every SIMD target") {
  on_every_simd_target([] {
    const std::fenv_t careless = careless_float_environment();
    std::fesetenv(&careless);
    std::fesetround(FE_TOWARDZERO);
    const std::vector<std::uint16_t> least_halves(1000, 1);
    const std::vector<std::uint32_t> least_floats(1000, 1);
    const std::vector<std::int32_t> one_in_ten{1, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    const Statistics halves = statistics_of(DataType::float16, std::as_bytes(std::span(least_halves)));
    const Statistics floats = statistics_of(DataType::float32, std::as_bytes(std::span(least_floats)));
    const Statistics tenth = statistics_of(DataType::int32, std::as_bytes(std::span(one_in_ten)));
    const int rounding = std::fegetround();
    std::fesetenv(FE_DFL_ENV);
    CHECK(rounding == FE_TOWARDZERO);
    CHECK(halves.mean == 0x1p-24);
    CHECK(floats.mean == 0x1p-149);
    CHECK(floats.max == Number(0x1p-149));
    CHECK(tenth.mean == 0.1);
  });
}

TEST_CASE("the scan for Inf and NaN is right about every code of 8 and 16 bits, on every SIMD target") {
  for (const DataTypeRow& type : kDataTypeRows) {
    if (!can_be_non_finite(type.value) || !type.encoding || *type.bits > 16) continue;
    INFO(type.name);
    const std::size_t width = *type.bits / 8;
    Buffer finite;
    std::vector<std::uint64_t> others;
    for (std::uint64_t code = 0; code >> *type.bits == 0; ++code) {
      const Bytes bytes = std::as_bytes(std::span(&code, 1)).first(width);
      std::isfinite(float_value(type, code)) ? void(finite.insert(finite.end(), bytes.begin(), bytes.end()))
                                             : others.push_back(code);
    }
    REQUIRE_FALSE(others.empty());
    on_every_simd_target([&] {
      CHECK_FALSE(has_non_finite(type.value, finite));
      CHECK(std::ranges::all_of(others, [&](std::uint64_t code) {
        Buffer bytes(100);  // a whole granule and a tail
        std::memcpy(&bytes[code * width % bytes.size()], &code, width);
        return has_non_finite(type.value, bytes);
      }));
    });
  }
}

TEST_CASE("the scan finds one Inf or NaN wherever it is in wide and complex types") {
  const auto check = [](DataType type, auto special) {
    using Limits = std::numeric_limits<decltype(special)>;
    std::vector values(simd::kMaxBlock / sizeof(special) + 38, Limits::lowest());
    const Bytes bytes = std::as_bytes(std::span(values));
    CHECK_FALSE(has_non_finite(type, bytes));
    for (std::size_t from_end = 1; from_end < 60; ++from_end) {
      values[values.size() - from_end] = special;
      CHECK(has_non_finite(type, bytes));
      CHECK_FALSE(has_non_finite(type, bytes.first(bytes.size() - (from_end - 1) * sizeof(special) - 1)));
      values[values.size() - from_end] = Limits::max();
    }
  };
  on_every_simd_target([&] {
    check(DataType::float32, -HUGE_VALF);
    check(DataType::complex64, std::nanf(""));
    check(DataType::float64, std::nan(""));
    check(DataType::complex128, kInf);
  });
  CHECK_FALSE(has_non_finite(DataType::int8, Buffer(100, std::byte{0xFF})));
}

TEST_CASE("the L2 norm is right for each kind of type, across chunks, and without overflow") {
  const auto norm = []<class T>(DataType type, const std::vector<T>& values, const Shape& shape = {}) {
    const Bytes bytes = std::as_bytes(std::span(values));
    L2Norm accumulator(*describe(type), shape, bytes.size());
    accumulator.add(bytes.first(values.size() / 2 * sizeof(T)));
    accumulator.add(bytes.subspan(values.size() / 2 * sizeof(T)));
    return accumulator.result();
  };
  CHECK(norm(DataType::float16, std::vector<std::uint16_t>(10'000, 0xC000)) == 200);
  CHECK(norm(DataType::bfloat16, std::vector<std::uint16_t>(10'000, 0x4040)) == 300);
  CHECK(norm(DataType::float32, std::vector{0x3p100F, -0x4p100F}) == 0x5p100);
  CHECK(norm(DataType::float64, std::vector{0x3p1000, -0x4p1000}) == 0x5p1000);
  CHECK(norm(DataType::int8, std::vector<std::int8_t>{-3, 4}) == 5);
  CHECK(norm(DataType::int4, std::vector<std::uint8_t>{0x0D, 0x74}, {3}) == 5);
  CHECK(norm(DataType::uint1, std::vector<std::uint8_t>(1250, 0xFF)) == 100);
  CHECK(norm(DataType::float32, std::vector{1.0F, -HUGE_VALF}) == kInf);
  CHECK(std::isnan(norm(DataType::float32, std::vector{HUGE_VALF, std::nanf("")})));
}

TEST_CASE("a shape has no size if it is negative, overflows, or is of a type without width") {
  CHECK(byte_size(DataType::int4, Shape{3, 3}) == 5U);
  CHECK(byte_size(DataType::float32, Shape{}) == 4U);
  CHECK(byte_size(DataType::float32, Shape{INT64_MAX, INT64_MAX, 0}) == 0U);
  CHECK_FALSE(byte_size(DataType::float32, Shape{-1, 0}));
  CHECK_FALSE(byte_size(DataType::float32, Shape{INT64_MAX}));
  CHECK_FALSE(byte_size(DataType::string, Shape{1}));
}

}  // namespace
}  // namespace datadump::test
