// points_at_ties, which sensitivity.hpp declares.

#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/analysis/measure/pair_reader.hpp"
#include "runtime/analysis/measure/sensitivity.hpp"
#include "runtime/analysis/measure/types.hpp"

namespace datadump::analysis {
namespace {

// An input seen as outer x length x inner, where an index counts along the middle.
struct IndexedAxis {
  std::uint64_t outer = 1, length = 1, inner = 1;

  IndexedAxis(const Shape& shape, std::size_t first, std::size_t end) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      (axis < first ? outer : axis < end ? length : inner) *= static_cast<std::uint64_t>(shape[axis]);
  }
  [[nodiscard]] std::uint64_t slices() const { return outer * inner; }
};

// A dump does not say along what indices count. It is one axis or, for a pooling, the last few as one. The output
// keeps the axes before and after those.
std::vector<IndexedAxis> other_axes_that_fit(const Shape& input, const Shape& output) {
  const auto before = static_cast<std::size_t>(std::ranges::mismatch(input, output).in1 - input.begin());
  const auto after = static_cast<std::size_t>(
      std::mismatch(input.rbegin(), input.rend(), output.rbegin(), output.rend()).first - input.rbegin());
  std::vector<IndexedAxis> axes;
  for (std::size_t first = 0; first <= before && first + 1 < input.size(); ++first) {
    if (first + 1 + after >= input.size()) axes.emplace_back(input, first, first + 1);
    axes.emplace_back(input, first, input.size());
  }
  return axes;
}

double golden_at(const PairReader& reader, std::uint64_t position) {
  const auto values = reader.read(position, 1);
  return values ? values->golden[0] : std::nan("");
}

// With a `witness`, the golden index must also lead to the value that was chosen, which shows that the axis is right.
bool are_ties_along(const IndexedAxis& axis, const Row& indices, const PairReader& input, double input_error,
                    const PairReader* witness) {
  const std::uint64_t count = indices.judgement.deviation->count;
  if (axis.slices() == 0 || count % axis.slices() != 0) return false;
  return std::ranges::all_of(indices.judgement.worst, [&](const WorstElement& element) {
    std::uint64_t flat = 0;
    for (std::size_t each = 0; each < element.coordinates.size(); ++each)
      flat = flat * indices.judgement.shape[each] + element.coordinates[each];
    const std::uint64_t start = flat / (count / axis.outer) * axis.length * axis.inner + flat % axis.inner;
    const auto value_at = [&](const Number& number) {
      const double index = real_of(number);
      if (!(index >= 0 && index < static_cast<double>(axis.length))) return std::nan("");
      return golden_at(input, start + static_cast<std::uint64_t>(index) * axis.inner);
    };
    const double ours = value_at(element.actual);
    const double theirs = value_at(element.golden);
    if (witness != nullptr && theirs != golden_at(*witness, flat)) return false;
    return ours == theirs || std::abs(ours - theirs) <= 2 * input_error;
  });
}

bool are_ties_in(const Row& input, const Row& indices, const PairReader* witness) {
  const Shape& shape = input.judgement.shape;
  const auto reader = PairReader::open(input.pair);
  if (!reader || shape.empty()) return false;
  const double error = input.judgement.deviation->absolute_max;
  // The last axis is the usual one, also where the values were worked on after they were chosen, as a router's are.
  if (are_ties_along({shape, shape.size() - 1, shape.size()}, indices, *reader, error, nullptr)) return true;
  return std::ranges::any_of(other_axes_that_fit(shape, indices.judgement.shape), [&](const IndexedAxis& axis) {
    const bool is_reduced = axis.slices() == indices.judgement.deviation->count;
    return (witness != nullptr || is_reduced) && are_ties_along(axis, indices, *reader, error, witness);
  });
}

}  // namespace

bool points_at_ties(const Row& indices, const Row* chosen, std::span<const Row* const> inputs) {
  const DataType type = indices.pair.actual.tensor->data_type;
  if (indices.judgement.worst.empty() || is_narrow_integer(type) || type == DataType::boolean) return false;
  std::optional<PairReader> witness;
  if (chosen != nullptr) {
    if (auto opened = PairReader::open(chosen->pair)) witness.emplace(std::move(*opened));
  }
  return std::ranges::any_of(
      inputs, [&](const Row* input) { return are_ties_in(*input, indices, witness ? &*witness : nullptr); });
}

}  // namespace datadump::analysis
