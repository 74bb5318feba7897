#include "runtime/tensor/layout.hpp"

#include <algorithm>

namespace datadump {
namespace {

// Dimensions beside a 0 can be anything, so their product is left to wrap.
Shape row_major_strides(std::span<const std::int64_t> shape) {
  Shape strides(shape.size());
  std::uint64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    strides[axis] = static_cast<std::int64_t>(stride);
  return strides;
}

}  // namespace

Layout Layout::row_major(std::span<const std::int64_t> shape, std::string_view order) {
  std::vector<Axis> axes(shape.size());
  std::uint64_t stride = 1;
  for (std::size_t i = shape.size(); i-- > 0; stride *= shape[i]) {
    axes[i] = {order.size() == shape.size() ? order[i] : '?', static_cast<std::uint64_t>(shape[i]), stride};
  }
  return Layout(std::move(axes));
}

Layout Layout::column_major(std::span<const std::int64_t> shape) {
  Layout layout = row_major(Shape(shape.rbegin(), shape.rend()));
  std::ranges::reverse(layout.axes_);
  return layout;
}

Layout Layout::strided(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides) {
  Layout layout = row_major(shape);
  for (std::size_t i = 0; i < strides.size(); ++i) layout.axes_[i].stride = strides[i];
  return layout;
}

Layout Layout::cropped(std::span<const std::int64_t> shape) const {
  Layout layout = *this;
  for (std::size_t i = 0; i < shape.size(); ++i) layout.axes_[i].extent = shape[i];
  return layout;
}

Shape Layout::shape() const {
  Shape shape(axes_.size());
  std::ranges::transform(axes_, shape.begin(), &Axis::extent);
  return shape;
}

std::uint64_t Layout::count() const {
  std::uint64_t count = 1;
  for (const Axis& axis : axes_) count *= axis.extent;
  return count;
}

std::string Layout::order() const {
  std::string names;
  for (const Axis& axis : axes_) names += axis.name;
  return names.find('?') == std::string::npos ? names : "";
}

bool Layout::fills_a_block() const {
  std::vector<Axis> sorted = axes_;
  std::ranges::sort(sorted, std::greater(), &Axis::stride);
  return Layout(std::move(sorted)).is_row_major();
}

void Layout::gather(const std::byte* stored, std::span<std::byte> row_major) const {
  const std::size_t width = row_major.size() / count();
  const auto read = [&](std::uint64_t first, std::span<std::byte> into) {
    std::copy_n(stored + first * width, into.size(), into.begin());
    return Outcome();
  };
  for_each_copy(0, count(),
                [&](const StridedCopy& copy) { std::ignore = gather_elements(copy, width, read, row_major.data()); });
}

bool Layout::is_row_major() const {
  std::uint64_t stride = 1;
  for (std::size_t i = axes_.size(); i-- > 0; stride *= axes_[i].extent) {
    if (axes_[i].extent > 1 && (axes_[i].tile != 0 || axes_[i].stride != stride)) return false;
  }
  return groups_.count == 1;
}

std::optional<Layout> Layout::transposed(std::string_view order) const {
  const std::string own = this->order();
  if (own.empty() || !std::ranges::is_permutation(own, order)) return std::nullopt;
  std::vector<Axis> axes;
  for (const char name : order) axes.push_back(axes_[own.find(name)]);
  return Layout(std::move(axes), groups_);
}

Shape Layout::coordinates(std::uint64_t flat) const {
  Shape index(axes_.size());
  for (std::size_t i = axes_.size(); i-- > 0; flat /= axes_[i].extent) {
    index[i] = static_cast<std::int64_t>(flat % axes_[i].extent);
  }
  return index;
}

std::uint64_t Layout::aligned_count(std::uint64_t limit) const {
  std::uint64_t whole = 1;
  for (std::size_t i = axes_.size(); i-- > 0 && axes_[i].extent > 0; whole *= axes_[i].extent) {
    const std::uint64_t fitting = limit / whole;
    if (fitting >= axes_[i].extent) continue;
    const std::uint64_t tile = axes_[i].tile;
    return whole * (tile != 0 && fitting >= tile ? fitting - fitting % tile : fitting);
  }
  return whole;
}

void Layout::for_each_copy(const Box& box, const Visit& visit) const {
  if (element_count(box.count) != 0) copy_box(box, 0, visit);
}

// Each box is the largest that starts where the last one ended.
void Layout::for_each_copy(std::uint64_t first, std::uint64_t count, const Visit& visit) const {
  for (std::uint64_t done = 0; done < count;) {
    Box box{coordinates(first + done), Shape(axes_.size(), 1)};
    std::uint64_t size = 1;
    for (std::size_t i = axes_.size(); i-- > 0;) {
      const std::uint64_t taken = std::min<std::uint64_t>(axes_[i].extent - box.start[i], (count - done) / size);
      box.count[i] = static_cast<std::int64_t>(taken);
      size *= taken;
      if (taken < axes_[i].extent) break;
    }
    copy_box(box, done, visit);
    done += size;
  }
}

void Layout::copy_box(const Box& box, std::uint64_t to, const Visit& visit) const {
  const Shape to_strides = row_major_strides(box.count);
  if (groups_.count == 1) return split_at_tiles(box, to_strides, 0, {0, to, {}}, visit);

  // One group alone is an ordinary tensor, moved along the diagonal of its set.
  const std::string names = order();
  const std::size_t n = names.find('N');
  const std::size_t c = names.find('C');
  const std::uint64_t filters = axes_[n].extent / groups_.count;
  const std::uint64_t end = box.start[n] + box.count[n];
  for (std::uint64_t first = box.start[n]; first < end;) {
    const std::uint64_t group = first / filters;
    const std::uint64_t place = group % groups_.per_set;
    Box part = box;
    part.count[n] = static_cast<std::int64_t>(std::min(end, (group + 1) * filters) - first);
    part.start[n] = static_cast<std::int64_t>(place * filters + first % filters);
    part.start[c] += static_cast<std::int64_t>(place * axes_[c].extent);
    const StridedCopy origin{
        group / groups_.per_set * groups_.set_stride, to + (first - box.start[n]) * to_strides[n], {}};
    split_at_tiles(part, to_strides, 0, origin, visit);
    first += part.count[n];
  }
}

// A range on a tiled axis is up to three plain ones: the end of a tile, whole tiles, the start of a tile.
void Layout::split_at_tiles(const Box& box, const Shape& to_strides, std::size_t axis, const StridedCopy& copy,
                            const Visit& visit) const {
  if (axis == axes_.size()) return visit(copy);
  const Axis& own = axes_[axis];
  const std::uint64_t tile = own.tile != 0 ? own.tile : std::numeric_limits<std::uint64_t>::max();
  const auto to_stride = static_cast<std::uint64_t>(to_strides[axis]);
  const std::uint64_t end = box.start[axis] + box.count[axis];
  for (std::uint64_t first = box.start[axis]; first < end;) {
    const std::uint64_t in_tile = std::min(tile - first % tile, end - first);
    const std::uint64_t tiles = in_tile == tile ? (end - first) / tile : 1;
    StridedCopy part = copy;
    part.from += first / tile * own.tile_stride + first % tile * own.stride;
    part.to += (first - box.start[axis]) * to_stride;
    part.loops.push_back({tiles, own.tile_stride, in_tile * to_stride});
    part.loops.push_back({in_tile, own.stride, to_stride});
    split_at_tiles(box, to_strides, axis + 1, part, visit);
    first += tiles * in_tile;
  }
}

}  // namespace datadump
