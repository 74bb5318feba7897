// Tensors as NumPy has them.
#pragma once

#include <atomic>
#include <memory>
#include <variant>

#include "runtime/store/tensor_array.hpp"
#include "tools/python/native/boundary.hpp"

namespace datadump::python {

// Types that are narrower than a byte take a whole one in NumPy, so their bytes are not a dump's.
inline std::optional<DataType> type_called(std::string_view numpy_name) {
  if (numpy_name == "bool") return DataType::boolean;
  if (numpy_name == "float8_e8m0fnu") return DataType::float8_e8m0;
  const auto type = ddgen::from_name<DataType>(numpy_name);
  return type && describe(*type)->bits >= 8 ? type : std::nullopt;
}

// The memory of one NumPy array.
class Elements {
 public:
  explicit Elements(Array copy) : held_(std::move(copy)) {}
  explicit Elements(store::MappedArray mapped) : held_(std::move(mapped)) { ++mappings; }
  Elements(const Elements&) = delete;
  Elements& operator=(const Elements&) = delete;
  ~Elements() { mappings -= mapped() != nullptr; }

  // Mapped if it can be, unless `copy` is true. Null if that is false and it cannot be.
  static std::unique_ptr<Elements> of(const store::Tensor& tensor, const Layout& layout, std::optional<bool> copy) {
    // Linux allows a process 65,530 mappings by default, and at that limit even malloc fails.
    if (copy ? !*copy : mappings < 30'000) {
      if (auto mapped = value_of(store::map_array(tensor, layout)))
        return std::make_unique<Elements>(std::move(*mapped));
    }
    if (copy == false) return nullptr;
    return std::make_unique<Elements>(value_of(store::read_array(tensor, layout, interruptible())));
  }

  [[nodiscard]] py::buffer_info buffer() const {
    const Bytes bytes = mapped() != nullptr ? mapped()->file.bytes() : Bytes(std::get<Array>(held_).data);
    return {const_cast<std::byte*>(bytes.data()), 1, "B", std::ssize(bytes), /*readonly=*/mapped() != nullptr};
  }

  // The other arguments of numpy.ndarray.
  [[nodiscard]] py::dict arrangement() const {
    using namespace py::literals;
    const auto dtype = [](DataType type, bool big_endian) {
      return fmt::format("{}{}", big_endian ? '>' : '<', *describe(type)->numpy);
    };
    if (const store::MappedArray* view = mapped()) {
      return py::dict("dtype"_a = dtype(view->data_type, view->big_endian), "shape"_a = view->shape,
                      "strides"_a = view->strides, "offset"_a = view->offset);
    }
    const Array& copy = std::get<Array>(held_);
    return py::dict("dtype"_a = dtype(copy.data_type, false), "shape"_a = copy.shape);
  }

 private:
  [[nodiscard]] const store::MappedArray* mapped() const { return std::get_if<store::MappedArray>(&held_); }

  static inline std::atomic<std::size_t> mappings = 0;
  std::variant<Array, store::MappedArray> held_;
};

}  // namespace datadump::python
