// A tensor in this process's memory, as PyTorch describes it. Python keeps it alive during the call.
#pragma once

#include <algorithm>
#include <tuple>

#include "runtime/tensor/layout.hpp"
#include "runtime/tensor/npy.hpp"
#include "tools/python/native/boundary.hpp"

namespace datadump::python {

class StridedTensor {
 public:
  // The number of its DataType, its shape, its strides in elements, and the address of its first element.
  using Fields = std::tuple<int, Shape, Shape, std::uint64_t>;

  explicit StridedTensor(const Fields& fields)
      : type(static_cast<DataType>(std::get<0>(fields))),
        shape(std::get<1>(fields)),
        size(byte_size(type, shape).value()),
        layout_(Layout::strided(shape, std::get<2>(fields))),
        first_(pointer_to<const std::byte>(std::get<3>(fields))) {}

  // In row-major order. They are copied into `scratch`, which only grows, unless they lie that way.
  [[nodiscard]] Bytes elements(Buffer& scratch) const {
    if (size == 0 || layout_.is_row_major()) return {first_, size};
    if (scratch.size() < size) scratch = Buffer(size);
    layout_.gather(first_, std::span(scratch).first(size));
    return Bytes(scratch).first(size);
  }

  // The same in any order, which spares the copy of a transposed weight.
  [[nodiscard]] Bytes elements_in_any_order(Buffer& scratch) const {
    return layout_.fills_a_block() ? Bytes(first_, size) : elements(scratch);
  }

  [[nodiscard]] bool is_permuted() const { return size > 0 && !layout_.is_row_major() && layout_.fills_a_block(); }

  [[nodiscard]] Array array() const {
    if (size == 0 || layout_.is_row_major()) return {type, shape, Buffer(first_, first_ + size)};
    Array copy{type, shape, Buffer(size)};
    layout_.gather(first_, copy.data);
    return copy;
  }

  const DataType type;
  const Shape shape;
  const std::uint64_t size;

 private:
  const Layout layout_;
  const std::byte* const first_;
};

}  // namespace datadump::python
