// datadump._native. The package beside it gives these calls their types and defaults.
#include <chrono>
#include <thread>

#include "runtime/support/log.hpp"
#include "tools/python/native/boundary.hpp"

namespace datadump::python {

Progress interruptible() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kInterval(100);  // taking the GIL may mean waiting for another thread's turn
  return [caller = std::this_thread::get_id(), due = Clock::now() + kInterval, kInterval](auto&&...) mutable {
    if (std::this_thread::get_id() != caller || Clock::now() < due) return;
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    due = Clock::now() + kInterval;
  };
}

}  // namespace datadump::python

PYBIND11_MODULE(_native, module) {
  using namespace datadump::python;
  module.attr("version") = DATADUMP_VERSION;
  module.def("printable", datadump::printable);

  // A reason may quote a path, which need not be UTF-8.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      const py::object text = py::bytes(datadump::printable(error.what())).attr("decode")("utf-8", "backslashreplace");
      PyErr_SetObject(py::module_::import("datadump._errors").attr("Error").ptr(), text.ptr());
    }
  });

  bind_tensors(module);
  bind_analysis(module);
  bind_checking(module);
  bind_recording(module);
  bind_array_recording(module);
  bind_calls(module);
  bind_call_recording(module);
  bind_shortcut(module);
  bind_live_checking(module);
  bind_following(module);
  bind_isolation(module);
}
