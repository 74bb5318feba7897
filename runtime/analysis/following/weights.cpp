#include "runtime/analysis/following/weights.hpp"

#include "runtime/analysis/measure/types.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/tensor/tolerance.hpp"

namespace datadump::analysis::following {
namespace {

bool is_matrix(const Shape& shape) {
  return std::ranges::count_if(shape, [](std::int64_t length) { return length > 1; }) > 1;
}

// The share of the weight's lines that `values` have.
double share_found(const Lanes& weight, const Form& form, const LineIndex& values, DataType type) {
  const LineIndex::Sheet& sheet = values.sheet(0);
  const double unit = 2 * rounding_unit(type);
  const double floor = precision_of(type).floor;
  std::size_t found = 0;
  std::vector<float> line;
  for (std::size_t row = 0; row < form.lines.size(); ++row) {
    form.read(weight.first, row, line);
    std::vector<LineIndex::Hit> hits = values.find(line);
    if (row < sheet.height) hits.push_back({static_cast<LineIndex::Id>(row), 0});  // a constant line is in no index
    found += std::ranges::any_of(hits, [&](const LineIndex::Hit& hit) {
      const Floats ours = values.values(hit.line).subspan(std::max<std::int64_t>(hit.shift, 0));
      const Floats theirs = Floats(line).subspan(std::max<std::int64_t>(-hit.shift, 0));
      const auto [our_end, their_end] = std::ranges::mismatch(
          ours, theirs, [&](float a, float b) { return std::abs(a - b) <= unit * std::abs(b) + floor; });
      return our_end == ours.end() || their_end == theirs.end();
    });
  }
  return static_cast<double>(found) / static_cast<double>(form.lines.size());
}

// For a run that has only the statistics of its weights.
bool has_other_statistics(const Lanes& weight, const store::Tensor& ours) {
  const auto& [count, nans, negative_infinities, positive_infinities, min, max, mean] = *ours.statistics;
  if (count != element_count(weight.shape) || !min || !max || !mean) return false;
  double low = HUGE_VAL, high = -HUGE_VAL, sum = 0;
  Form(weight, Form::axes_of(weight.shape)[0]).for_each([&](std::int64_t at) {
    low = std::min<double>(low, weight.first[at]), high = std::max<double>(high, weight.first[at]),
    sum += weight.first[at];
  });
  const double slack = 2 * rounding_unit(ours.data_type) * std::max(-low, high);
  const auto is_near = [&](const Number& own, double theirs) {
    return std::abs(std::visit([](auto each) { return static_cast<double>(each); }, own) - theirs) <= slack;
  };
  return !is_near(*min, low) || !is_near(*max, high) || !is_near(*mean, sum / static_cast<double>(count));
}

}  // namespace

bool is_another_weight(const Lanes& weight, std::span<const store::Tensor* const> ours) {
  bool has_its_kind = false;
  for (const store::Tensor* tensor : ours) {
    const Shape shape = store::logical_shape(*tensor);
    if (!tensor->storage.file && is_matrix(shape) == is_matrix(weight.shape)) {
      if (!has_other_statistics(weight, *tensor)) return false;
      has_its_kind = true;
      continue;
    }
    const auto values = is_matrix(shape) == is_matrix(weight.shape) ? read_floats(*tensor) : refuse("another kind");
    if (!values) continue;
    has_its_kind = true;
    LineIndex index;
    index.add(*values, line_width(shape));
    index.seal();
    const bool is_whole = values->size() == element_count(weight.shape);
    for (const std::size_t axis : Form::axes_of(weight.shape)) {
      const double share = share_found(weight, Form(weight, axis), index, tensor->data_type);
      if (is_whole ? share == 1 : share > 0) return false;
    }
  }
  return has_its_kind;
}

}  // namespace datadump::analysis::following
