#include "tools/python/native/signature.hpp"

namespace datadump::python {
namespace {

constexpr std::size_t kLongestText = 256;

void spell(py::handle value, const std::function<std::string(py::handle)>& tensor_text, std::string& text) {
  if (is_tensor(value)) {
    text += tensor_text(value);
  } else if (value.is_none() || py::isinstance<py::bool_>(value)) {
    text += value.is_none() ? "null" : value.ptr() == Py_True ? "true" : "false";
  } else if (py::isinstance<py::int_>(value) ||
             (PyFloat_CheckExact(value.ptr()) && std::isfinite(value.cast<double>()))) {
    text += py::str(value);
  } else if (py::isinstance<py::list>(value) || py::isinstance<py::tuple>(value)) {
    text += '[';
    for (const char* separator = ""; const py::handle each : value)
      spell(each, tensor_text, text += std::exchange(separator, ", "));
    text += ']';
  } else if (py::isinstance<py::float_>(value) || py::isinstance<py::str>(value)) {
    text += py::module_::import("json").attr("dumps")(value).cast<std::string>();
  } else if (const std::string_view type = Py_TYPE(value.ptr())->tp_name;
             type == "torch.dtype" || type == "torch.layout" || type == "torch.memory_format") {
    text += fmt::format("\"{}\"", std::string(py::str(value)));
  } else {
    text += fmt::format("\"torch.{}\"", type.substr(type.rfind('.') + 1));
  }
}

}  // namespace

Signature::Signature(std::string qualified_name, std::vector<Parameter> parameters,
                     std::uint32_t outputs_before_written)
    : function(std::move(qualified_name)), new_outputs(outputs_before_written), parameters_(std::move(parameters)) {}

py::handle Signature::argument(std::size_t position, const py::tuple& args, const py::dict& kwargs) const {
  if (position < args.size()) return PyTuple_GetItem(args.ptr(), static_cast<Py_ssize_t>(position));
  const auto& [name, is_read, otherwise] = parameters_[position];
  PyObject* given = kwargs.empty() ? nullptr : PyDict_GetItemString(kwargs.ptr(), name.c_str());
  return given != nullptr ? given : otherwise.ptr();
}

Attributes Signature::spelled(const py::tuple& args, const py::dict& kwargs,
                              std::span<const TorchTensor> written) const {
  std::size_t inputs = 0;
  const std::function<std::string(py::handle)> as_input = [&](py::handle) {
    return fmt::format("\"input.{}\"", inputs++);
  };
  const std::function<std::string(py::handle)> as_output = [&](py::handle tensor) {
    const auto found = std::ranges::find_if(written, [&](const TorchTensor& each) { return each.tensor.is(tensor); });
    return found == written.end() ? "\"torch.Tensor\""
                                  : fmt::format("\"output.{}\"", new_outputs + (found - written.begin()));
  };
  Attributes all;
  all.reserve(parameters_.size());
  for (std::size_t position = 0; const auto& [name, is_read, otherwise] : parameters_) {
    std::string& text = all.emplace_back(name, "").second;
    spell(argument(position++, args, kwargs), is_read ? as_input : as_output, text);
    text.resize(std::min(text.size(), kLongestText));
  }
  return all;
}

}  // namespace datadump::python
