#include "tools/python/native/torch_tensor.hpp"

#include "schema/containers.hpp"

namespace datadump::python {
namespace {

py::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

py::object checked(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// None of it is ever released: PyTorch outlives it.
struct Torch {
  struct Type {
    std::optional<int> number;
    std::int64_t width;
    bool is_complex;
  };

  static Torch& get() {
    static Torch& torch = *new Torch;
    return torch;
  }

  const Type& type_of(py::handle of) {
    if (const auto known = types.find(of.ptr()); known != types.end()) return known->second;
    Type type{std::nullopt, of.attr("itemsize").cast<std::int64_t>(), of.attr("is_complex").cast<bool>()};
    for (const auto& row : store::kTorchTypeRows) {
      if (!row.is_coded && !type.is_complex && std::string(py::str(of)) == fmt::format("torch.{}", row.label))
        type.number = static_cast<int>(row.data_type);
    }
    return types[of.ptr()] = type;
  }

  py::object module = py::module_::import("torch");
  py::object tensor = module.attr("Tensor"), parameter = module.attr("nn").attr("Parameter");
  py::object strided = module.attr("strided"), has_storage = module.attr("_C").attr("_has_storage");
  py::handle layout = interned("layout"), is_nested = interned("is_nested"), is_cpu = interned("is_cpu"),
             dtype = interned("dtype"), shape = interned("shape"), stride = interned("stride"),
             is_conj = interned("is_conj"), is_neg = interned("is_neg"), storage_offset = interned("storage_offset"),
             untyped_storage = interned("untyped_storage"), data_ptr = interned("data_ptr"),
             nbytes = interned("nbytes");
  std::unordered_map<PyObject*, Type> types;
};

py::object attribute(py::handle owner, py::handle name) { return checked(PyObject_GetAttr(owner.ptr(), name.ptr())); }
py::object call(py::handle owner, py::handle name) {
  return checked(PyObject_CallMethodNoArgs(owner.ptr(), name.ptr()));
}
bool is_true(const py::object& value) { return value.ptr() == Py_True; }

Shape numbers_in(const py::object& values) {
  const auto tuple = py::reinterpret_borrow<py::tuple>(values);
  Shape numbers;
  numbers.reserve(tuple.size());
  for (const py::handle each : tuple) numbers.push_back(each.cast<std::int64_t>());
  return numbers;
}

bool lies_in_a_row(const Shape& shape, const Shape& strides) {
  std::int64_t next = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; next *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != next) return false;
  }
  return true;
}

}  // namespace

bool is_tensor(py::handle value) {
  return PyType_IsSubtype(Py_TYPE(value.ptr()), reinterpret_cast<PyTypeObject*>(Torch::get().tensor.ptr())) != 0;
}

bool is_ordinary_tensor(py::handle value) {
  const Torch& torch = Torch::get();
  const py::handle type = py::type::handle_of(value);
  return type.is(torch.tensor) || type.is(torch.parameter);
}

bool is_tensor_with_storage(py::handle value) {
  return is_ordinary_tensor(value) && is_true(Torch::get().has_storage(value));
}

TorchTensor::TorchTensor(py::handle of) : tensor(of) {
  Torch& torch = Torch::get();
  if (!attribute(tensor, torch.layout).is(torch.strided) || is_true(attribute(tensor, torch.is_nested))) return;
  span.dtype = attribute(tensor, torch.dtype).ptr();
  const Torch::Type& type = torch.type_of(span.dtype);
  if (is_true(call(tensor, torch.is_neg)) || (type.is_complex && is_true(call(tensor, torch.is_conj)))) return;
  type_ = type.number, width = type.width;
  shape_ = numbers_in(attribute(tensor, torch.shape));
  strides_ = numbers_in(call(tensor, torch.stride));
  const auto count = static_cast<std::int64_t>(element_count(shape_).value_or(0));
  if (count == 0) return;

  std::int64_t extent = count;
  if (!lies_in_a_row(shape_, strides_)) {
    span.shape = shape_, span.strides = strides_, extent = 1;
    std::vector<std::pair<std::int64_t, std::int64_t>> axes;
    axes.reserve(shape_.size());
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) axes.emplace_back(strides_[axis], shape_[axis]);
    std::ranges::sort(axes);
    for (const auto& [stride, length] : axes) {
      span.has_repeats |= length > 1 && stride < extent;
      extent += (length - 1) * stride;
    }
  }
  span.has_gaps = span.has_repeats || extent > count;
  span.start = call(tensor, torch.storage_offset).cast<std::int64_t>() * width;
  span.end = span.start + extent * width;
  storage = call(tensor, torch.untyped_storage);
}

std::int64_t TorchTensor::storage_size() const { return call(storage, Torch::get().nbytes).cast<std::int64_t>(); }

std::optional<StridedTensor::Fields> TorchTensor::on_host() const {
  const Torch& torch = Torch::get();
  if (!type_ || !is_true(attribute(tensor, torch.is_cpu))) return std::nullopt;
  const auto address = storage ? call(tensor, torch.data_ptr).cast<std::uint64_t>() : 0;
  // Autograd's lazy zeros have no memory, nor has a parameter that FSDP has freed.
  if (storage && (address == 0 || storage_size() < span.end)) return std::nullopt;
  return StridedTensor::Fields{*type_, shape_, strides_, address};
}

}  // namespace datadump::python
