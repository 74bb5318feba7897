// Layouts, decoding and metrics, below the commands that use them.
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "runtime/support/parallel.hpp"
#include "runtime/tensor/formats.hpp"
#include "runtime/tensor/metrics.hpp"
#include "runtime/tensor/tolerance.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/simd_targets.hpp"

namespace datadump {
namespace {

// Straight from the definition of an Axis.
std::uint32_t stored_number(const Layout& layout, const Shape& index) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < index.size(); ++i) {
    const Axis& axis = layout.axes()[i];
    number += axis.tile == 0 ? index[i] * axis.stride
                             : index[i] / axis.tile * axis.tile_stride + index[i] % axis.tile * axis.stride;
  }
  return static_cast<std::uint32_t>(number);
}

TEST_CASE("any range of any layout is gathered element for element") {
  // Each stored element is its own number.
  const ReadElements source = [](std::uint64_t first, std::span<std::byte> into) {
    std::vector<std::uint32_t> numbers(into.size() / sizeof(std::uint32_t));
    std::iota(numbers.begin(), numbers.end(), first);
    std::memcpy(into.data(), numbers.data(), into.size());
    return Outcome();
  };
  std::mt19937 random(1);
  constexpr std::array<std::uint64_t, 8> kStrides{0, 1, 1, 3, 16, 700, 9000, 100'000};  // on both sides of each limit
  for (int round = 0; round < 200; ++round) {
    std::vector<Axis> axes(random() % 4);
    for (Axis& axis : axes) {
      axis = {'?', 1 + random() % 9, kStrides[random() % kStrides.size()], random() % 2 * (random() % 5),
              kStrides[random() % kStrides.size()]};
    }
    const Layout layout(axes);
    const std::uint64_t first = random() % layout.count();
    std::vector<std::uint32_t> gathered(1 + random() % (layout.count() - first));
    layout.for_each_copy(first, gathered.size(), [&](const StridedCopy& copy) {
      REQUIRE(gather_elements(copy, sizeof(std::uint32_t), source, reinterpret_cast<std::byte*>(gathered.data())));
    });
    std::vector<std::uint32_t> expected(gathered.size());
    for (std::size_t i = 0; i < expected.size(); ++i)
      expected[i] = stored_number(layout, layout.coordinates(first + i));
    INFO("round " << round);
    REQUIRE(gathered == expected);
  }
}

TEST_CASE("a reshape splits or merges axes, and a transpose is none") {
  CHECK(is_reshape(Shape{6, 4}, Shape{2, 3, 1, 4}));
  CHECK(is_reshape(Shape{24}, Shape{4, 6}));
  CHECK_FALSE(is_reshape(Shape{6, 4}, Shape{4, 6}));
  CHECK_FALSE(is_reshape(Shape{6, 4}, Shape{6}));
}

TEST_CASE("every code of the 16-bit floats decodes exactly on every instruction set") {
  std::vector<std::uint16_t> codes(1 << 16);
  std::iota(codes.begin(), codes.end(), 0);
  for (const DataType type : {DataType::float16, DataType::bfloat16}) {
    test::on_every_simd_target([&] {
      std::vector<double> values(codes.size());
      Numbers(type, std::as_bytes(std::span(codes))).decode(0, values);
      const auto is_wrong = [&](std::uint16_t code) {
        return is_misplaced(values[code], float_value(*describe(type), code));
      };
      CHECK(std::ranges::count_if(codes, is_wrong) == 0);
    });
  }
}

TEST_CASE("metrics are the same on every instruction set") {
  std::vector<float> golden(2051);
  std::iota(golden.begin(), golden.end(), -1000.0F);
  std::vector<float> actual = golden;
  actual[1500] += 50;
  actual[7] = NAN;
  const Numbers a(DataType::float32, std::as_bytes(std::span(actual)));
  const Numbers g(DataType::float32, std::as_bytes(std::span(golden)));
  std::optional<double> divergence;
  test::on_every_simd_target([&] {
    MetricsAccumulator sums;
    sums.add(a, g);
    const Metrics metrics = sums.result();
    CHECK(metrics.finite_count == 2050);
    CHECK(metrics.mean_absolute_error == 50.0 / 2050);
    CHECK(metrics.max_relative_error == 0.1);
    DistributionAccumulator distribution(sums);
    distribution.add(a, g);
    const double found = distribution.result().kl_divergence;
    divergence = divergence.value_or(found);
    CHECK(std::abs(found / *divergence - 1) < 1e-7);
  });
}

TEST_CASE("an element on the edge of a tolerance agrees, as in NumPy, whether or not the processor can fuse") {
  // 3 - 2.4 and 0.3 + 0.1 * 3 both round to 0.6000000000000001. A fused multiply-add gives 0.6 for the second.
  const std::vector<double> actual{2.4, std::nextafter(2.4, 0)};
  const std::vector<double> golden{3, 3};
  OutlierAccumulator outliers({.relative = 0.1, .absolute = 0.3});
  outliers.add(0, Numbers(DataType::float64, std::as_bytes(std::span(actual))),
               Numbers(DataType::float64, std::as_bytes(std::span(golden))));
  REQUIRE(outliers.count() == 1);
  CHECK(outliers.worst()[0].index == 1);
}

TEST_CASE("nested loops do each item once, and pass an exception on", "[threads]") {
  std::vector<int> done(std::size_t{3} * 2000);
  std::uint64_t reported = 0;
  const Progress progress = [&](std::string_view, std::uint64_t count, std::uint64_t) { reported = count; };
  parallel_for(3,
               [&](std::size_t outer) { parallel_for(2000, [&](std::size_t inner) { ++done[outer * 2000 + inner]; }); },
               {progress});
  CHECK(std::ranges::count(done, 1) == 6000);
  CHECK(reported == 3);
  CHECK_THROWS_AS(parallel_for(100, [](std::size_t) { throw std::bad_alloc(); }), std::bad_alloc);
}

}  // namespace
}  // namespace datadump
