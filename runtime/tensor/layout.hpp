// Where each element of a tensor is stored.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tensor/elements.hpp"
#include "runtime/tensor/strided_copy.hpp"

namespace datadump {

// One axis of a tensor as its user sees it. Index i adds i / tile x tile_stride + i % tile x stride to the
// number of the stored element.
struct Axis {
  char name = '?';  // one of N, C, D, H and W if the format names its axes
  std::uint64_t extent = 1;
  std::uint64_t stride = 0;
  std::uint64_t tile = 0;  // 0 for an axis that is not tiled
  std::uint64_t tile_stride = 0;
};

// Grouped convolution weights. N holds `count` groups. They are stored in sets of `per_set`, and inside a set
// each group has filters and channels of its own, along the diagonal.
struct Groups {
  std::uint64_t count = 1;
  std::uint64_t per_set = 1;
  std::uint64_t set_stride = 0;
};

// A range on each axis.
struct Box {
  Shape start;
  Shape count;
};

// A map from a tensor's indices to the numbers of its stored elements. It reaches no padding.
class Layout {
 public:
  using Visit = std::function<void(const StridedCopy&)>;

  Layout() = default;  // a scalar
  explicit Layout(std::vector<Axis> axes, Groups groups = {}) : axes_(std::move(axes)), groups_(groups) {}

  // `order` names the axes, such as "NHWC", or is empty. The product of `shape` must not overflow.
  static Layout row_major(std::span<const std::int64_t> shape, std::string_view order = {});
  static Layout column_major(std::span<const std::int64_t> shape);
  static Layout strided(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides);

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const Groups& groups() const { return groups_; }
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] std::uint64_t count() const;
  // The names of the axes; empty if they have none.
  [[nodiscard]] std::string order() const;
  // Whether element i, counted in row-major order, is stored element i.
  [[nodiscard]] bool is_row_major() const;
  // The same for some order of its axes.
  [[nodiscard]] bool fills_a_block() const;

  // The same elements with their axes in another order. Nothing unless `order` has exactly their names.
  [[nodiscard]] std::optional<Layout> transposed(std::string_view order) const;

  // The start of each axis. No extent of `shape` may be larger than its own, and it must have no groups.
  [[nodiscard]] Layout cropped(std::span<const std::int64_t> shape) const;

  // The index of element number `flat`, counted in row-major order.
  [[nodiscard]] Shape coordinates(std::uint64_t flat) const;

  // The most elements, up to `limit`, that are whole rows, planes and so on. Ranges of that length read fastest.
  [[nodiscard]] std::uint64_t aligned_count(std::uint64_t limit) const;

  // The copies that bring `box` from storage into a row-major array of its own.
  void for_each_copy(const Box& box, const Visit& visit) const;
  // The same for `count` elements from number `first` on, counted in row-major order.
  void for_each_copy(std::uint64_t first, std::uint64_t count, const Visit& visit) const;
  // All of it, from memory that begins at `stored`.
  void gather(const std::byte* stored, std::span<std::byte> row_major) const;

 private:
  void copy_box(const Box& box, std::uint64_t to, const Visit& visit) const;
  void split_at_tiles(const Box& box, const Shape& to_strides, std::size_t axis, const StridedCopy& copy,
                      const Visit& visit) const;

  std::vector<Axis> axes_;
  Groups groups_;
};

}  // namespace datadump
