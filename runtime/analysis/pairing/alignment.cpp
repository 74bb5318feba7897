#include "runtime/analysis/pairing/alignment.hpp"

#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {
namespace {

using store::Tensor;

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool has_same_shape(const Layout& a, const Layout& b) { return without_ones(a.shape()) == without_ones(b.shape()); }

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
  return failure(Status::invalid_param, "the shapes differ: {} against {}", shape_text(a.shape()),
                 shape_text(g.shape()));
}

}  // namespace datadump::analysis
