#include "runtime/analysis/pairing/alignment.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {
namespace {

using store::Tensor;

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool has_same_shape(const Layout& a, const Layout& b) { return without_ones(a.shape()) == without_ones(b.shape()); }

// As [10,16] is of [2,5,16]: the leading axes are merged, and the others are kept.
bool are_tokens_flattened(const Shape& flat, const Shape& batched) {
  if (flat.size() < 2 || flat.size() >= batched.size()) return false;
  const auto kept = std::span(flat).subspan(1);
  return std::ranges::equal(kept, std::span(batched).last(kept.size())) &&
         element_count(flat) == element_count(batched);
}

bool contains(const Shape& larger, const Shape& smaller) {
  return std::ranges::equal(larger, smaller, std::greater_equal()) && element_count(smaller) > 0U;
}

// The tensor as its head describes it, with the graph filling in what that lacks.
LogicalLayout own_layout(const Tensor& tensor, const std::optional<GraphOutput>& origin) {
  if (!origin) return store::logical_layout(tensor);
  Geometry geometry = tensor.geometry;
  if (!geometry.original_format) geometry.original_format = origin->format;
  if (!geometry.original_shape) geometry.original_shape = origin->shape;
  return store::logical_layout(tensor, geometry);
}

// Settles a doubt about one tensor with what is known of the other.
void learn_from(const LogicalLayout& other, const Tensor& tensor, LogicalLayout& own) {
  if (own.doubt.empty() || other.as_stored) return;
  Geometry geometry = tensor.geometry;
  if (own.as_stored) geometry.original_shape = other.layout.shape();
  geometry.original_format = format_from_label(other.layout.order());
  LogicalLayout better = store::logical_layout(tensor, geometry);
  if (better.as_stored) return;
  if (own.as_stored) better.doubt = "a tiled tensor has no original shape that fits, and was given its partner's";
  if (own.as_stored || other.doubt.empty()) own = std::move(better);
}

// Turns `named` into the order of `other` or, if that is not known, into one that gives it the shape of `other`.
bool transpose_to(const Layout& other, Layout& named, std::string& note) {
  for (const FormatRow& format : kFormatRows) {
    const std::string_view order = axis_order(format.value);
    auto turned =
        order.empty() || (!other.order().empty() && other.order() != order) ? std::nullopt : named.transposed(order);
    if (!turned || turned->shape() != other.shape()) continue;
    if (other.order().empty())
      note = fmt::format("{} is taken for {}, which has that shape", shape_text(other.shape()), order);
    named = std::move(*turned);
    return true;
  }
  return false;
}

bool is_padded(const Layout& a, const Layout& b) {
  return (contains(a.shape(), b.shape()) || contains(b.shape(), a.shape())) && a.groups().count == 1 &&
         b.groups().count == 1;
}

}  // namespace

Result<Alignment> align(const Pair& pair) {
  const Tensor& ours = *pair.actual.tensor;
  const Tensor& theirs = *pair.golden.tensor;
  const auto parts = [](const Tensor& tensor) {
    return store::has_values(tensor) ? parts_of(tensor.data_type)->count : 0;
  };
  if (parts(ours) != parts(theirs) || (parts(ours) == 0 && ours.data_type != theirs.data_type)) {
    return failure(Status::invalid_param, "{} cannot be compared with {}", store::type_label(ours.data_type),
                   store::type_label(theirs.data_type));
  }

  LogicalLayout actual = own_layout(ours, pair.origin);
  LogicalLayout golden = store::logical_layout(theirs);
  learn_from(golden, ours, actual);
  learn_from(actual, theirs, golden);
  Alignment aligned{std::move(actual.layout), std::move(golden.layout),
                    actual.doubt.empty() ? golden.doubt : actual.doubt};
  if (parts(ours) == 0) aligned.note = "its values are not established, so its bytes are compared";
  Layout& a = aligned.actual;
  Layout& g = aligned.golden;

  const bool both_named = !a.order().empty() && !g.order().empty();
  if (both_named && a.order() != g.order() && transpose_to(g, a, aligned.note)) return aligned;
  if (has_same_shape(a, g)) return aligned;
  if (a.count() == g.count() && (!ours.has_shape || !theirs.has_shape)) return aligned;
  // The compiler drops reshapes, so an operand may not have the shape of its origin.
  if (pair.origin && is_reshape(a.shape(), g.shape())) return aligned;
  if (!both_named && (transpose_to(g, a, aligned.note) || transpose_to(a, g, aligned.note))) return aligned;

  const Shape own = a.shape();
  const Shape other = g.shape();
  if (are_tokens_flattened(own, other) || are_tokens_flattened(other, own)) {
    aligned.note = fmt::format("{} is taken for {}, with the tokens flattened", shape_text(own), shape_text(other));
    return aligned;
  }
  if (pair.may_crop && is_padded(a, g)) {
    const Shape& common = contains(own, other) ? other : own;
    return Alignment{a.cropped(common), g.cropped(common),
                     fmt::format("{} is cropped to {}", shape_text(&common == &own ? other : own), shape_text(common))};
  }
  return failure(Status::invalid_param, "the shapes differ: {} against {}", shape_text(own), shape_text(other));
}

bool needs_crop(const Pair& pair) {
  Pair cropped = pair;
  cropped.may_crop = true;
  return !align(pair) && align(cropped);
}

std::optional<Alignment> align_channels(const Pair& pair) {
  const Layout ours = store::logical_layout(*pair.actual.tensor).layout;
  const Layout theirs = store::logical_layout(*pair.golden.tensor).layout;
  const std::size_t rank = ours.axes().size();
  if (rank < 3 || ours.groups().count > 1 || pair.actual.tensor->data_type == DataType::undefined) return std::nullopt;
  for (const std::size_t new_second : {rank - 1, std::size_t{2}}) {
    std::vector<std::size_t> order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + 1, order.begin() + static_cast<std::ptrdiff_t>(new_second), order.end());
    std::vector<Axis> axes(rank);
    std::ranges::transform(order, axes.begin(), [&](std::size_t axis) { return ours.axes()[axis]; });
    Layout turned(std::move(axes));
    if (turned.shape() == theirs.shape())
      return Alignment{std::move(turned), theirs, fmt::format("({})", fmt::join(order, ","))};
  }
  return std::nullopt;
}

}  // namespace datadump::analysis
