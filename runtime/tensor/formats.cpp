#include "runtime/tensor/formats.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/support/text.hpp"

namespace datadump {
namespace {

constexpr std::uint64_t kTileRows = 16;

using Dims = std::span<const std::int64_t>;

// The usual order comes first. Those of rank 1 to 3 are the ways in which GE fills a short shape up with ones.
constexpr std::array<std::string_view, 18> kAxisOrders{"NCHW",  "NHWC",  "HWCN", "CHWN", "NCDHW", "NDHWC",
                                                       "DHWCN", "DHWNC", "C",    "N",    "NC",    "CH",
                                                       "WC",    "CN",    "CHW",  "HWC",  "NCH",   "WCN"};

constexpr std::uint64_t tiles_for(std::uint64_t extent, std::uint64_t tile) { return (extent + tile - 1) / tile; }

// A shape whose axes have names. One that it lacks has extent 1.
struct NamedShape {
  Dims shape;
  std::string_view order;

  std::uint64_t operator[](char name) const {
    const std::size_t at = order.find(name);
    return at == std::string_view::npos ? 1 : shape[at];
  }

  // Those of `axes` that it has, in its order.
  [[nodiscard]] std::vector<Axis> pick(std::initializer_list<Axis> axes) const {
    std::vector<Axis> picked;
    for (const char name : order) picked.push_back(*std::ranges::find(axes, name, &Axis::name));
    return picked;
  }
};

bool has_dims(Dims shape, std::initializer_list<std::uint64_t> dims) {
  return std::ranges::equal(shape, dims, [](std::uint64_t a, std::uint64_t b) { return a == b; });
}

// NC1HWC0 and NDC1HWC0.
std::optional<Layout> fit_channel_tiles(Dims stored, bool has_depth, const NamedShape& size) {
  const std::uint64_t c0 = stored.back();
  const std::uint64_t c1 = tiles_for(size['C'], c0);
  const bool fits = has_depth ? has_dims(stored, {size['N'], size['D'], c1, size['H'], size['W'], c0})
                              : has_dims(stored, {size['N'], c1, size['H'], size['W'], c0}) && size['D'] == 1;
  if (!fits) return std::nullopt;
  const std::uint64_t plane = size['H'] * size['W'] * c0;
  return Layout(size.pick({{'N', size['N'], size['D'] * c1 * plane},
                           {'D', size['D'], c1 * plane},
                           {'C', size['C'], 1, c0, plane},
                           {'H', size['H'], size['W'] * c0},
                           {'W', size['W'], c0}}));
}

// FRACTAL_Z and FRACTAL_Z_3D.
std::optional<FractalZ> tile_weights(const NamedShape& size, std::uint64_t groups, std::uint64_t c0) {
  const bool can_group =
      size.order.find('N') != std::string_view::npos && size.order.find('C') != std::string_view::npos;
  if (size['N'] % groups != 0 || (groups > 1 && !can_group)) return std::nullopt;
  const std::uint64_t filters = size['N'] / groups;
  // As many groups as it takes to fill whole tiles in both directions.
  const std::uint64_t per_set =
      std::min(std::lcm(c0 / std::gcd(size['C'], c0), kTileRows / std::gcd(filters, kTileRows)), groups);
  const std::uint64_t c1 = tiles_for(per_set * size['C'], c0);
  const std::uint64_t n1 = tiles_for(per_set * filters, kTileRows);
  const std::uint64_t point = n1 * kTileRows * c0;
  const std::uint64_t plane = size['H'] * size['W'] * point;
  const std::uint64_t points = tiles_for(groups, per_set) * size['D'] * c1 * size['H'] * size['W'];
  const auto axes = size.pick({{'N', size['N'], c0},
                               {'D', size['D'], c1 * plane},
                               {'C', size['C'], 1, c0, plane},
                               {'H', size['H'], size['W'] * point},
                               {'W', size['W'], point}});
  const std::array shape{points, n1, kTileRows, c0};
  return FractalZ{{shape.begin(), shape.end()}, Layout(axes, {groups, per_set, size['D'] * c1 * plane})};
}

std::optional<Layout> fit_weight_tiles(const Geometry& geometry, const NamedShape& size) {
  const Dims stored = geometry.shape;
  const auto tiled = tile_weights(size, std::max(geometry.groups, 1U), stored.back());
  const bool fits = tiled && stored.size() >= 4 && std::ranges::equal(stored.last(3), Dims(tiled->shape).last(3)) &&
                    element_count(stored) == element_count(tiled->shape);
  return fits ? std::optional(tiled->layout) : std::nullopt;
}

// FRACTAL_NZ. A vector is a matrix of one row.
std::optional<Layout> fit_matrix_tiles(Dims stored, Dims shape) {
  if (stored.size() < 4) return std::nullopt;
  const std::size_t matrix_rank = std::min<std::size_t>(shape.size(), 2);
  const Dims batch = shape.first(shape.size() - matrix_rank);
  const std::uint64_t rows = matrix_rank == 2 ? shape[batch.size()] : 1;
  const std::uint64_t columns = matrix_rank > 0 ? shape.back() : 1;
  const std::uint64_t c0 = stored.back();
  const std::uint64_t r0 = stored[stored.size() - 2];
  if (!has_dims(stored.last(4), {tiles_for(columns, c0), tiles_for(rows, r0), r0, c0}) ||
      element_count(stored.first(stored.size() - 4)) != element_count(batch)) {
    return std::nullopt;
  }
  std::vector<Axis> axes = Layout::row_major(batch).axes();
  for (Axis& axis : axes) axis.stride *= *element_count(stored.last(4));
  if (matrix_rank == 2) axes.push_back({'?', rows, c0});
  if (matrix_rank > 0) axes.push_back({'?', columns, 1, c0, *element_count(stored.last(3))});
  return Layout(std::move(axes));
}

std::optional<Layout> fit_axis_order(const Geometry& geometry, std::string_view order) {
  const NamedShape size{*geometry.original_shape, order};
  if (order.size() != size.shape.size()) return std::nullopt;
  switch (geometry.format) {
    case Format::nc1hwc0: return fit_channel_tiles(geometry.shape, false, size);
    case Format::ndc1hwc0: return fit_channel_tiles(geometry.shape, true, size);
    case Format::fractal_z:
    case Format::fractal_z_3d: return fit_weight_tiles(geometry, size);
    default: break;
  }
  auto layout = Layout::row_major(geometry.shape, axis_order(geometry.format)).transposed(order);
  return layout && layout->shape() == *geometry.original_shape ? layout : std::nullopt;
}

bool places_alike(const Layout& a, const Layout& b) {
  return std::ranges::equal(a.axes(), b.axes(), [](const Axis& x, const Axis& y) {
    return x.extent == 1 || (x.stride == y.stride && x.tile == y.tile && x.tile_stride == y.tile_stride);
  });
}

std::optional<LogicalLayout> fit_original_shape(const Geometry& geometry) {
  const Shape& shape = *geometry.original_shape;
  const auto count = element_count(shape);
  const std::uint64_t stored_count = *element_count(geometry.shape);
  if (!count || *count > stored_count || (*count == 0) != (stored_count == 0)) return std::nullopt;
  if (*count == 0 || (geometry.shape.empty() && is_tiled(geometry.format)))
    return LogicalLayout{Layout::row_major(shape)};

  if (format_label(geometry.format).starts_with(describe(Format::fractal_nz)->label)) {
    const auto layout = fit_matrix_tiles(geometry.shape, shape);
    return layout ? std::optional(LogicalLayout{*layout}) : std::nullopt;
  }
  const std::string_view stated = geometry.original_format ? axis_order(*geometry.original_format) : "";
  for (const std::string_view order : {stated, axis_order(geometry.format)}) {
    if (const auto layout = order.empty() ? std::nullopt : fit_axis_order(geometry, order))
      return LogicalLayout{*layout};
  }

  std::optional<LogicalLayout> found;
  for (const std::string_view order : kAxisOrders) {
    const auto layout = fit_axis_order(geometry, order);
    if (layout && !found) found = LogicalLayout{*layout};
    if (layout && !places_alike(*layout, found->layout)) {
      found->doubt = fmt::format("the original format is not recorded, and both {0} and {1} fit; taken as {0}",
                                 found->layout.order(), order);
      break;
    }
  }
  if (!found && !is_tiled(geometry.format) && is_reshape(shape, geometry.shape))
    return LogicalLayout{Layout::row_major(shape)};
  return found;
}

}  // namespace

std::string_view axis_order(Format format) {
  const FormatRow* row = describe(format);
  const bool names_axes = row != nullptr && row->label.size() >= 4 && std::ranges::count(kAxisOrders, row->label) > 0;
  return names_axes ? row->label : "";
}

bool is_tiled(Format format) {
  const FormatRow* row = describe(format);
  return row != nullptr && (row->label.starts_with("FRACTAL") || row->label.find("C0") != std::string_view::npos ||
                            format == Format::nd_rnn_bias);
}

std::string format_label(Format format) {
  const FormatRow* row = describe(format);
  return row != nullptr ? std::string(row->label) : fmt::format("format {}", static_cast<int>(format));
}

std::optional<Format> format_from_label(std::string_view label) {
  const std::string lower = ascii_lowercase(label);
  std::string_view wanted = lower;
  consume_prefix(wanted, "format_");
  return ddgen::from_name<Format>(wanted);
}

std::string shape_text(Dims shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

bool is_reshape(Dims a, Dims b) {
  const auto count = element_count(a);
  if (!count || count != element_count(b)) return false;
  if (*count == 0) return true;
  const auto boundaries = [](Dims shape) {
    Shape products{1};
    for (const std::int64_t dim : shape) {
      if (dim > 1) products.push_back(products.back() * dim);
    }
    return products;
  };
  const Shape of_a = boundaries(a);
  const Shape of_b = boundaries(b);
  return std::ranges::includes(of_a, of_b) || std::ranges::includes(of_b, of_a);
}

LogicalLayout logical_layout(const Geometry& geometry) {
  const bool tiled = is_tiled(geometry.format);
  const bool same_as_stored = !tiled && !geometry.original_format && geometry.original_shape == geometry.shape;
  if (geometry.original_shape && !same_as_stored) {
    if (auto fitted = fit_original_shape(geometry)) return std::move(*fitted);
  }
  LogicalLayout stored{Layout::row_major(geometry.shape, axis_order(geometry.format))};
  if (!tiled || stored.layout.count() == 0) return stored;
  stored.as_stored = true;
  stored.doubt = fmt::format(
      "{} {} is taken as stored, with any padding: {}", format_label(geometry.format), shape_text(geometry.shape),
      geometry.original_shape ? "we know no way to lay it out as " + shape_text(*geometry.original_shape)
                              : "the file has no original shape");
  return stored;
}

std::optional<FractalZ> as_fractal_z(Dims shape, std::string_view order, std::uint64_t groups, std::uint64_t c0) {
  if (!std::ranges::is_permutation(order, axis_order(Format::nchw)) || element_count(shape) == 0) return std::nullopt;
  return tile_weights({shape, order}, std::max<std::uint64_t>(groups, 1), c0);
}

}  // namespace datadump
