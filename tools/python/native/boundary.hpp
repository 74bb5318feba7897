// What every call from Python into the library has in common.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "runtime/support/json_writer.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/support/parallel.hpp"

namespace datadump::python {

namespace py = pybind11;

using WithoutGil = py::call_guard<py::gil_scoped_release>;

// Reaches Python as datadump.Error.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class T>
T value_of(Result<T> result) {
  if (!result) throw Error(result.error().reason());
  return std::move(*result);
}

// Results cross as the JSON that the commands print. So each has one description, and holds nothing of the library's.
template <class Members>
std::string json_object(Members members) {
  JsonWriter json;
  json.object([&] { members(json); });
  return json.take();
}

// Of a comparison or a scan, with the few lines that Python prints for it.
template <class Answer>
std::string json_of(const Answer& answer) {
  return json_object([&](JsonWriter& json) { write_json_fields(json.field("summary", summary(answer)), answer); });
}

// Lets Ctrl-C end a long call. It is for the thread that came from Python, after that has released the GIL.
Progress interruptible();

void bind_tensors(py::module_& module);
void bind_analysis(py::module_& module);
void bind_checking(py::module_& module);
void bind_recording(py::module_& module);
void bind_array_recording(py::module_& module);
void bind_calls(py::module_& module);
void bind_call_recording(py::module_& module);
void bind_shortcut(py::module_& module);
void bind_live_checking(py::module_& module);
void bind_following(py::module_& module);
void bind_isolation(py::module_& module);

}  // namespace datadump::python
