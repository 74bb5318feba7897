#include "runtime/store/import/pickled_arrays.hpp"

#include <utf8cpp/utf8.h>

#include <algorithm>

#include "runtime/support/refuse.hpp"

namespace datadump::store {
namespace {

struct ArrayParts {
  const Pickle::Value& shape;
  const Pickle::Value& dtype;  // a call with a code such as "f4", whose state has the byte order
  const Pickle::Value& content;
  bool is_fortran;
  const Pickle::Value& axes;  // if it has items, the array is the stored one with its axes in this order
};

bool is_numpy_call(const Pickle::Value& call, std::string_view suffix) {
  return call.kind == Pickle::Kind::call && call[0].text.starts_with("numpy.") && call[0].text.ends_with(suffix);
}

ArrayParts parts_of_array(const Pickle::Value& array) {
  const Pickle::Value& arguments = array[1];
  if (is_numpy_call(array, "._frombuffer"))
    return {arguments[2], arguments[1], arguments[0], arguments[3].text == "F", arguments[4]};
  const Pickle::Value& state = array.state != nullptr ? *array.state : arguments;
  return {state[1], state[2], state[4], state[3].integer != 0, arguments[4]};
}

// Before protocol 3, bytes are a call that encodes a text as Latin-1; before protocol 5, a bytearray is a call too.
Buffer bytes_of_content(const Pickle::Value& content) {
  const Pickle::Value& inner = content[0].text.ends_with(".bytearray") ? content[1][0] : content;
  const Pickle::Value& value = inner.kind == Pickle::Kind::call ? inner[1][0] : inner;
  const std::string& text = value.text;
  if (value.kind == Pickle::Kind::bytes) return {bytes_of(text).begin(), bytes_of(text).end()};
  Buffer bytes;
  if (!utf8::is_valid(text.begin(), text.end())) return bytes;
  for (auto at = text.begin(); at != text.end();) bytes.push_back(static_cast<std::byte>(utf8::unchecked::next(at)));
  return bytes;
}

// False if `axes` are no order of the tensor's.
bool transpose_array(const Shape& axes, Tensor& tensor) {
  const Shape stored = tensor.geometry.shape;
  Shape numbers(stored.size());
  Shape strides(stored.size());
  for (std::uint64_t axis = stored.size(), stride = 1; axis-- > 0; stride *= stored[axis]) {
    numbers[axis] = static_cast<std::int64_t>(axis);
    strides[axis] = static_cast<std::int64_t>(stride);
  }
  if (!std::ranges::is_permutation(axes, numbers)) return false;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    tensor.geometry.shape[i] = stored[axes[i]];
    tensor.storage.strides.push_back(strides[axes[i]]);
  }
  return true;
}

}  // namespace

bool is_pickled_array(const Pickle::Value& value) {
  return is_numpy_call(value, "._reconstruct") || is_numpy_call(value, "._mareconstruct") ||
         is_numpy_call(value, "._frombuffer");
}

const Pickle::Value* objects_of_array(const Pickle::Value& array) {
  const Pickle::Value& content = parts_of_array(array).content;
  return content.kind == Pickle::Kind::sequence ? &content : nullptr;
}

std::optional<Tensor> tensor_of_array(const Pickle::Value& array) {
  const ArrayParts parts = parts_of_array(array);
  const std::string_view code = parts.dtype[1][0].text;
  if (code.find_first_of("USOMm") == 0) return std::nullopt;
  Tensor tensor;
  const auto* type = std::ranges::find(kDataTypeRows, std::optional(code), &DataTypeRow::numpy);
  if (type == kDataTypeRows.end()) {
    tensor.set_problem(
        refuse(ProblemKind::unsupported, "it is an array of NumPy's type '{:.40}', which is not read", code));
    return tensor;
  }
  const auto shape = parts.shape.dimensions();
  Buffer bytes = bytes_of_content(parts.content);
  tensor.data_type = type->value;
  tensor.size = bytes.size();
  tensor.geometry.shape = shape.value_or(Shape());
  tensor.storage.big_endian = parts.dtype.state != nullptr && (*parts.dtype.state)[1].text == ">";
  tensor.storage.column_major = parts.is_fortran;
  tensor.storage.memory = std::make_shared<const Buffer>(std::move(bytes));
  if (!shape || byte_size(type->value, *shape) != tensor.size ||
      (!parts.axes.items.empty() && !transpose_array(parts.axes.dimensions().value_or(Shape{-1}), tensor))) {
    tensor = {};
    tensor.set_problem(refuse(ProblemKind::damaged, "the pickle does not have the bytes of its shape"));
  }
  return tensor;
}

}  // namespace datadump::store
