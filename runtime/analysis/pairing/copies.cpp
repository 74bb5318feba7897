#include "runtime/analysis/pairing/copies.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {
namespace {

using store::Tensor;

// Of the distance of their sum. A partial sum is as near as that only by chance, and then the sum is nearer still.
constexpr double kNearerThanSum = 0.25;

Outcome read_values(const Tensor& tensor, std::uint64_t first, std::uint64_t count, std::vector<double>& values) {
  const auto reader = store::TensorReader::open(tensor, store::logical_layout(tensor).layout);
  Buffer codes;
  if (Outcome read = reader ? reader->read(first, count, codes) : reader.error(); !read) return read;
  const Numbers numbers(tensor.data_type, codes);
  values.resize(numbers.size());
  numbers.decode(0, values);
  return {};
}

// A golden value that is huge, as a mask is, must not drown the others, nor a NaN spoil the count.
double squared_distance(double value, double golden) {
  if (value == golden || !std::isfinite(golden)) return 0;
  return std::isfinite(value) ? std::pow((value - golden) / (1 + std::abs(golden)), 2) : HUGE_VAL;
}

}  // namespace

const Tensor* worst_copy(std::span<const Tensor* const> pieces, const Tensor& whole) {
  constexpr std::uint64_t kAtOnce = 1 << 18;
  const Shape shape = store::logical_shape(whole);
  if (pieces.empty() || !whole.storage.file || !whole.problem.empty() || !store::has_values(whole)) return nullptr;
  if (std::ranges::any_of(pieces, [&](const Tensor* piece) { return store::logical_shape(*piece) != shape; }))
    return nullptr;

  std::vector<double> distances(pieces.size());
  double distance_of_sum = 0;
  std::vector<double> golden, values, sum;
  for (std::uint64_t first = 0, total = *element_count(shape); first < total; first += kAtOnce) {
    const std::uint64_t count = std::min(kAtOnce, total - first);
    if (!read_values(whole, first, count, golden)) return nullptr;
    sum.assign(golden.size(), 0);
    for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
      if (!read_values(*pieces[piece], first, count, values) || values.size() != golden.size()) return nullptr;
      for (std::size_t i = 0; i < values.size(); ++i) {
        distances[piece] += squared_distance(values[i], golden[i]);
        sum[i] += values[i];
      }
    }
    for (std::size_t i = 0; i < sum.size(); ++i) distance_of_sum += squared_distance(sum[i], golden[i]);
  }
  const auto [best, worst] = std::ranges::minmax_element(distances);
  return *best < kNearerThanSum * kNearerThanSum * distance_of_sum ? pieces[worst - distances.begin()] : nullptr;
}

}  // namespace datadump::analysis
