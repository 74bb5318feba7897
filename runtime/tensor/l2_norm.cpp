#include "runtime/tensor/l2_norm.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "runtime/tensor/codes.hpp"
#include "runtime/tensor/float_environment.hpp"

namespace datadump {
namespace {

// Short enough that a sum in double loses nothing that a result shows.
constexpr std::size_t kNormChunk = 4096;

// The square of a float, or of anything narrower, cannot overflow a double.
template <class Stored, class Value>
double sum_of_squares(Bytes bytes, Value value_of) {
  std::array<double, 4> sums{};  // several, so that an addition does not wait for the one before
  const std::size_t count = bytes.size() / sizeof(Stored);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    Stored stored{};
    std::memcpy(&stored, &bytes[i * sizeof(Stored)], sizeof(Stored));
    const double value = value_of(stored);
    sums[i % sums.size()] += value * value;
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

const float* float16_values() {
  static const auto values = [] {
    std::array<float, std::size_t{1} << 16> all{};
    for (std::size_t code = 0; code < all.size(); ++code) {
      all[code] = static_cast<float>(float_value(*describe(DataType::float16), code));
    }
    return all;
  }();
  return values.data();
}

}  // namespace

L2Norm::L2Norm(const DataTypeRow& type, std::span<const std::int64_t> shape, std::uint64_t size)
    : type_(&type),
      elements_left_(!shape.empty() && byte_size(type.value, shape) == size ? *element_count(shape) : UINT64_MAX) {}

void L2Norm::add(Bytes bytes) {
  const DefaultFloatEnvironment environment;
  const std::size_t bits = *type_->bits;
  const std::uint64_t count = std::min<std::uint64_t>(elements_left_, bytes.size() * 8 / bits);
  elements_left_ -= count;
  Buffer unpacked;
  Buffer scratch;
  for (std::uint64_t done = 0; done < count; done += kNormChunk) {
    const std::size_t some = std::min<std::uint64_t>(kNormChunk, count - done);
    Bytes codes = bytes.subspan(done * bits / 8, (some * bits + 7) / 8);
    if (bits < 8) {
      unpacked.resize(some);
      unpack_codes(type_->value, codes, 0, unpacked);
      codes = unpacked;
    }
    if (type_->value == DataType::float16) {
      sum_ += sum_of_squares<std::uint16_t>(codes, [values = float16_values()](auto code) { return values[code]; });
    } else if (numpy_type(type_->value) == DataType::float32) {
      sum_ += sum_of_squares<float>(as_numpy_type(type_->value, codes, scratch), [](float value) { return value; });
    } else {
      for (std::size_t i = 0; i < some; ++i) {
        const auto value =
            std::visit([](auto number) { return static_cast<long double>(number); }, number_at({type_, 1}, codes, i));
        sum_ += value * value;
      }
    }
  }
}

double L2Norm::result() const {
  const DefaultFloatEnvironment environment;
  return std::abs(static_cast<double>(std::sqrt(sum_)));  // a NaN loses its sign
}

}  // namespace datadump
