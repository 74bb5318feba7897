// A tensor in this process's memory, as PyTorch describes it. Python keeps it alive during the call.
#pragma once

#include <algorithm>
#include <tuple>

#include "runtime/format/call.hpp"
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
    gather(scratch.data());
    return Bytes(scratch).first(size);
  }

  // The same in any order, which spares the copy of a transposed weight.
  [[nodiscard]] Bytes elements_in_any_order(Buffer& scratch) const {
    return fills_a_block() ? Bytes(first_, size) : elements(scratch);
  }

  [[nodiscard]] Array array() const {
    if (size == 0 || layout_.is_row_major()) return {type, shape, Buffer(first_, first_ + size)};
    Array copy{type, shape, Buffer(size)};
    gather(copy.data.data());
    return copy;
  }

  const DataType type;
  const Shape shape;
  const std::uint64_t size;

 private:
  [[nodiscard]] bool fills_a_block() const {
    std::vector<Axis> axes = layout_.axes();
    std::ranges::sort(axes, std::greater(), &Axis::stride);
    return Layout(std::move(axes)).is_row_major();
  }

  void gather(std::byte* to) const {
    const std::size_t width = size / layout_.count();
    const auto read = [&](std::uint64_t first, std::span<std::byte> into) {
      std::copy_n(first_ + first * width, into.size(), into.begin());
      return Outcome();
    };
    layout_.for_each_copy(0, layout_.count(),
                          [&](const StridedCopy& copy) { std::ignore = gather_elements(copy, width, read, to); });
  }

  const Layout layout_;
  const std::byte* const first_;
};

// These have the members of Producer and Call, in their order.
using ProducerFields = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, Reading, std::optional<std::uint64_t>>;
using CallFields = std::tuple<CallKind, std::string, std::vector<ProducerFields>, std::string, Attributes,
                              std::vector<std::tuple<bool, std::uint32_t, std::string>>,
                              std::vector<std::pair<std::string, ProducerFields>>, bool>;

inline Call call_of(const CallFields& fields) {
  const auto producer_of = [](const ProducerFields& each) {
    const auto& [input, task, output, reading, step] = each;
    return Producer{input, task, output, reading, step};
  };
  const auto& [kind, source, producers, function, arguments, names, returned, is_lowered] = fields;
  Call call{kind, source, {}, function, arguments, {}, {}, is_lowered};
  for (const ProducerFields& each : producers) call.producers.push_back(producer_of(each));
  for (const auto& [is_output, index, name] : names) call.names.push_back({is_output, index, name});
  for (const auto& [module, each] : returned) call.returned.push_back({module, producer_of(each)});
  return call;
}

}  // namespace datadump::python
