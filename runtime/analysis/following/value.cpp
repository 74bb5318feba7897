#include "runtime/analysis/following/value.hpp"

#include <cfloat>
#include <cstring>
#include <numeric>
#include <random>

#include "runtime/analysis/measure/types.hpp"
#include "runtime/tensor/tolerance.hpp"

namespace datadump::analysis::following {
namespace {

// Each offset so far, followed by one for each step along an axis.
void spread_along(std::vector<std::int64_t>& offsets, std::int64_t length, std::int64_t stride) {
  std::vector<std::int64_t> spread;
  spread.reserve(offsets.size() * length);
  for (const std::int64_t start : offsets) {
    for (std::int64_t i = 0; i < length; ++i) spread.push_back(start + i * stride);
  }
  offsets = std::move(spread);
}

}  // namespace

const store::FilePath& reference_label() {
  static const auto kLabel = std::make_shared<const std::string>("the reference");
  return kLabel;
}

Form::Form(const Lanes& value, std::size_t last_axis) : lines{0}, elements{0} {
  Shape shape = value.shape;
  Shape strides = value.strides;
  for (Shape* each : {&shape, &strides}) {
    if (last_axis < each->size())
      std::rotate(&(*each)[last_axis], &(*each)[last_axis] + 1, each->data() + each->size());
  }
  const std::uint64_t width = line_width(shape);
  const std::uint64_t height = *element_count(shape) / width;
  Shape leading;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (lines.size() < height) leading.push_back(shape[axis]);
    spread_along(lines.size() < height ? lines : elements, shape[axis], strides[axis]);
  }
  is_in_a_row = std::ranges::is_sorted(elements) && std::cmp_equal(elements.back() + 1, width);
  if (last_axis + 1 == shape.size() && std::cmp_equal(width, shape.back())) find_tokens(leading, value.batch);
}

// `axes` are the lengths of those that count lines. Heads come before tokens, or in the last axis, so the search is
// from the end.
void Form::find_tokens(const Shape& axes, const Batch& batch) {
  const std::int64_t all = batch.sequences * batch.length;
  std::int64_t inner = 1;
  std::size_t axis = axes.size();
  while (all > 1 && axis > 0 && (axes[axis - 1] == 1 || (axes[axis - 1] != batch.length && axes[axis - 1] != all)))
    inner *= axes[--axis];
  if (all == 0 || (all > 1 && axis == 0)) return;
  token_stride = inner;
  const bool is_flat = all == 1 || axes[axis - 1] == all;
  for (std::int64_t line = 0; std::cmp_less(line, lines.size()); ++line) {
    const std::int64_t sequence =
        is_flat ? line / inner % all / batch.length : line * batch.sequences / std::ssize(lines);
    tokens.push_back({sequence, batch.first_position + line / inner % batch.length});
    padding_.push_back(batch.is_padding(tokens.back()));
  }
}

std::vector<std::size_t> Form::axes_of(const Shape& shape) {
  std::vector<std::size_t> axes{std::max<std::size_t>(shape.size(), 1) - 1};
  for (std::size_t axis = axes[0]; axis-- > 0;) {
    if (shape[axis] > 1 && element_count(Shape(&shape[axis] + 1, shape.data() + shape.size())) > 1)
      axes.push_back(axis);
  }
  return axes;
}

void Form::read(const float* lane, std::size_t line, std::vector<float>& values) const {
  const float* start = lane + lines[line];
  if (is_in_a_row) return values.assign(start, start + elements.size());
  values.resize(elements.size());
  std::ranges::transform(elements, values.begin(), [start](std::int64_t offset) { return start[offset]; });
}

Jitter::Jitter(double unit) : factors_(kCount) {
  std::minstd_rand random;  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed): the same each time
  for (float& each : factors_)
    each = static_cast<float>(1 + kJitter * unit * (2 * static_cast<double>(random()) / std::minstd_rand::max() - 1));
}

// Three twins say little about one element, so the mean of its line is added, and one rounding of its own.
Expectation::Expectation(const Lanes& value, const Form& form, std::size_t line, DataType rounding) {
  constexpr float kTwins = kLanes - kTwin;
  form.read(value.lane(kOwn), line, own);
  form.read(value.lane(kLed), line, led);
  has_parted = std::memcmp(own.data(), led.data(), own.size() * sizeof(float)) != 0;
  has_masks = std::ranges::min(own) <= kMildestMask;
  const auto if_data = [](float number, float otherwise) {
    return std::abs(number) < static_cast<float>(-kCertainMask) ? number : otherwise;
  };
  const auto half_unit = static_cast<float>(rounding_unit(rounding) / 2);
  std::array<float, kWindow> sums{}, sizes{};
  noise.assign(own.size(), 0);
  std::array<std::vector<float>, kLanes - kTwin> twins;
  for (std::size_t lane = kTwin; std::vector<float> & twin : twins) {
    form.read(value.lane(lane++), line, twin);
    for_each_in_windows(own.size(), [&](std::size_t i, std::size_t place) {
      twin[i] = if_data(twin[i] - own[i], 0);
      sums[place] += std::max(std::abs(twin[i]), half_unit / 4 * std::abs(if_data(own[i], 0)));
      sizes[place] += std::abs(if_data(own[i], 0));
    });
  }
  const float mean = std::reduce(sums.begin(), sums.end()) / kTwins / static_cast<float>(own.size());
  is_mostly_noise = std::reduce(sums.begin(), sums.end()) > kNear * std::reduce(sizes.begin(), sizes.end());
  const float usual = std::max({mean, static_cast<float>(precision_of(rounding).floor), FLT_MIN});
  for (std::size_t i = 0; i < own.size(); ++i) {
    // In units of the usual, so that no square underflows.
    const auto square = [&](float each) { return (each / usual) * (each / usual); };
    const float spread = (square(twins[0][i]) + square(twins[1][i]) + square(twins[2][i])) / kTwins;
    noise[i] = usual * std::sqrt(spread + 1 + square(half_unit * if_data(own[i], 0)));
  }
}

Misfit Expectation::misfit(Floats actual, Lane which, std::size_t first) const {
  const Floats expected = lane(which).subspan(first);
  std::array<float, kWindow> sums{}, peaks{};
  for_each_in_windows(actual.size(), [&](std::size_t i, std::size_t place) {
    const float error = std::abs(actual[i] - expected[i]) / noise[first + i];
    sums[place] += error;
    peaks[place] = std::max(peaks[place], error);
  });
  if (const double sum = std::reduce(sums.begin(), sums.end()); sum < kCertainScore && !has_masks)
    return {sum, std::ranges::max(peaks), actual.size()};

  Misfit total{.count = actual.size()};
  for (std::size_t i = 0; i < actual.size(); ++i) {
    double error = std::abs(actual[i] - expected[i]) / noise[first + i];
    if (!(error < 1)) {
      const bool is_same = actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]));
      error = is_same || are_masks(actual[i], expected[i]) ? 0 : error < kCertainScore ? error : kCertainScore;
    }
    total.sum += error;
    total.peak = std::max(total.peak, error);
  }
  return total;
}

}  // namespace datadump::analysis::following
