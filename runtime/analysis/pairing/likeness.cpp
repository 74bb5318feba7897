#include "runtime/analysis/pairing/likeness.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/analysis/pairing/alignment.hpp"
#include "runtime/analysis/rules/limits.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {
namespace {

constexpr std::uint64_t kPiecesSampled = 8;
constexpr std::uint64_t kElementsInPiece = 512;

// Empty if it cannot be read.
std::vector<double> sample_of(const store::Tensor& tensor, const Layout& layout) {
  const auto reader = store::TensorReader::open(tensor, layout);
  const std::uint64_t stride = std::max(kElementsInPiece, layout.count() / kPiecesSampled);
  std::vector<double> values;
  Buffer codes;
  for (std::uint64_t first = 0; reader && first < layout.count(); first += stride) {
    if (!reader->read(first, std::min(kElementsInPiece, layout.count() - first), codes)) return {};
    const Numbers numbers(reader->type(), codes);
    values.resize(values.size() + numbers.size());
    numbers.decode(0, std::span(values).last(numbers.size()));
  }
  return values;
}

std::vector<double> summary_of(const store::Tensor& tensor) {
  const auto known = store::statistics_of(tensor).value_or(std::nullopt);
  return known ? std::vector{real_of(known->min), real_of(known->max), known->mean.value_or(0)} : std::vector<double>();
}

// By magnitudes and not by squares, so that a few huge elements do not decide it.
bool are_close(std::span<const double> ours, std::span<const double> theirs) {
  double distance = 0;
  double size = 0;
  for (std::size_t i = 0; i < ours.size() && i < theirs.size(); ++i) {
    const bool is_special = !std::isfinite(theirs[i]) || theirs[i] <= kMildestMask;
    if (is_special && (!std::isfinite(ours[i]) || ours[i] <= kMildestMask)) continue;
    if (is_special) return false;
    distance += std::abs(ours[i] - theirs[i]);
    size += std::abs(theirs[i]);
  }
  return ours.size() == theirs.size() && distance <= kAlike * size;
}

}  // namespace

std::optional<double> spread_of(const store::Tensor& tensor) {
  if (!tensor.storage.file || !tensor.problem.empty()) return std::nullopt;
  const std::vector<double> values = sample_of(tensor, store::stored_layout(tensor));
  if (values.empty()) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count - mean * mean);
}

bool are_alike(const Operand& actual, const Operand& golden) {
  const store::Tensor& ours = *actual.tensor;
  const store::Tensor& theirs = *golden.tensor;
  if (!ours.problem.empty() || !theirs.problem.empty() || !store::has_values(ours) || !store::has_values(theirs))
    return true;  // so it stays a pair, and its verdict says what is wrong
  if (!ours.storage.file || !theirs.storage.file) {
    return element_count(ours.geometry.shape) == element_count(theirs.geometry.shape) &&
           are_close(summary_of(ours), summary_of(theirs));
  }
  const auto aligned = align({actual, golden, GraphOutput{{}, theirs.geometry.shape, {}}});
  return aligned && are_close(sample_of(ours, aligned->actual), sample_of(theirs, aligned->golden));
}

}  // namespace datadump::analysis
