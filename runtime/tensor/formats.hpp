// From what a descriptor says about a tensor to the Layout of its elements.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/tensor/layout.hpp"

namespace datadump {

// The product of `shape` must not overflow. The rest may be anything.
struct Geometry {
  Format format = Format::nd;
  Shape shape = {};  // as stored
  std::uint32_t groups = 1;
  // As the framework sees the tensor, in the axis order of the original format.
  std::optional<Shape> original_shape = {};
  std::optional<Format> original_format = {};
};

// "NHWC" for that format; empty for one that does not simply name its axes.
std::string_view axis_order(Format format);

// Whether the stored shape may hold padding, or axes that are not the user's.
bool is_tiled(Format format);

// The label in the schema, or the number.
std::string format_label(Format format);
// In either case, and with or without FORMAT_ in front.
std::optional<Format> format_from_label(std::string_view label);

// "[2,3]"
std::string shape_text(std::span<const std::int64_t> shape);

// Whether one shape only splits axes of the other, as [2,3,4] does those of [6,4]. A transpose does not.
bool is_reshape(std::span<const std::int64_t> a, std::span<const std::int64_t> b);

struct LogicalLayout {
  Layout layout;
  bool as_stored = false;  // a tiled tensor that could not be undone, so `layout` includes any padding
  std::string doubt = {};  // what the user should know if it was that, or a guess
};

// The tensor in its original shape. If the original format is unknown or does not fit, each axis order is tried.
LogicalLayout logical_layout(const Geometry& geometry);

struct FractalZ {
  Shape shape;  // as stored
  Layout layout;
};

// How weights of this shape and axis order would be stored. Nothing unless they have the axes N, C, H and W,
// and N is a multiple of `groups`.
std::optional<FractalZ> as_fractal_z(std::span<const std::int64_t> shape, std::string_view order, std::uint64_t groups,
                                     std::uint64_t c0);

}  // namespace datadump
