// Records a plain operator on the host without a line of Python. Decoding is thousands of those, each so small that
// the tracer would take longer than the kernel. It does for them what _tracer.py and _capture.py do for all.
#include <unistd.h>

#include "tools/python/native/call_recording.hpp"
#include "tools/python/native/sources.hpp"

namespace datadump::python {
namespace {

// How an overload runs, by plan_for() of _shortcut.py.
struct Plan {
  py::object kernel;           // None unless it only makes new tensors, or only views
  const Signature* signature;  // null for a view
  std::string type;
  py::object label_of;  // None, or a function from its args and kwargs to its label and its kind
};

// All are Python's functions.
struct Helpers {
  py::object plan_for;   // (function)
  py::object record;     // (function, args, kwargs, result), for a result that turns out not to be plain
  py::object weight_of;  // (tensor), to a Weight or None
  py::object lock, unlock;
};

class Shortcut {
 public:
  Shortcut(Calls& calls, Sources& sources, CallRecording& recording, Helpers helpers)
      : calls_(calls), sources_(sources), recording_(recording), helpers_(std::move(helpers)) {}

  // The operator's result; or NotImplemented, and then it has not run.
  py::object run(py::handle function, const py::tuple& args, const py::dict& kwargs, const py::str& scope) {
    const Plan& plan = plan_of(function);
    const auto run_kernel = [&] {
      PyObject* result = PyObject_Call(plan.kernel.ptr(), args.ptr(), kwargs.ptr());
      return result != nullptr ? py::reinterpret_steal<py::object>(result) : throw py::error_already_set();
    };
    if (plan.kernel.is_none() || ::getpid() != process_) return declined();
    if (plan.signature == nullptr) return run_kernel();
    Side inputs;
    plan.signature->for_each_input(args, kwargs, [&](py::handle each) { inputs.add(each); });
    if (!may_record || !inputs.is_plain || inputs.tensors.empty()) return declined();

    py::object result = run_kernel();
    Side outputs;
    for_each_leaf(result, [&](py::handle each) {
      if (is_tensor(each)) outputs.add(each);
    });
    if (!outputs.is_plain || outputs.tensors.empty() || outputs.shares_memory_with(inputs)) {
      helpers_.record(function, args, kwargs, result);
      return result;
    }
    helpers_.lock();
    try {
      record({*plan.signature, args, kwargs, inputs.tensors, {}, sources_.site(scope), plan.type}, plan, inputs,
             outputs);
    } catch (const std::exception& error) {  // no failure of ours may reach the program
      recording_.mark_lost(fmt::format("{} could not be read ({}), so it was not captured", plan.type, error.what()));
      const auto* raised = dynamic_cast<const py::error_already_set*>(&error);
      if (raised != nullptr && !raised->matches(PyExc_Exception)) helpers_.unlock(), throw;  // such as Ctrl-C
    }
    helpers_.unlock();
    return result;
  }

  bool may_record = false;  // else it takes only views

 private:
  struct Side {
    std::vector<TorchTensor> tensors;
    CallOperands operands;
    std::vector<py::object> weights;  // that `operands` point at
    bool is_plain = true;

    Side() {
      constexpr std::size_t kUsualCount = 4;
      tensors.reserve(kUsualCount), operands.reserve(kUsualCount);
    }

    void add(py::handle tensor) {
      auto fields = is_plain && is_ordinary_tensor(tensor) ? tensors.emplace_back(tensor).on_host() : std::nullopt;
      is_plain = fields.has_value();
      if (fields) operands.emplace_back(std::move(*fields));
    }
    void take_as_weights(std::span<const std::uint32_t> which, const py::object& weight_of) {
      for (const std::uint32_t index : which) {
        if (const py::object& weight = weights.emplace_back(weight_of(tensors[index].tensor)); !weight.is_none())
          operands[index] =
              WeightFields(weight.cast<capture::Weight*>(), std::get<StridedTensor::Fields>(operands[index]));
      }
    }
    [[nodiscard]] bool shares_memory_with(const Side& other) const {
      return std::ranges::any_of(other.tensors,
                                 [&](const TorchTensor& each) { return each.storage.is(tensors[0].storage); });
    }
  };

  static py::object declined() { return py::reinterpret_borrow<py::object>(Py_NotImplemented); }

  const Plan& plan_of(py::handle function) {
    if (const auto known = plans_.find(function.ptr()); known != plans_.end()) return known->second;
    auto [kernel, signature, type, label_of] =
        helpers_.plan_for(function).cast<std::tuple<py::object, const Signature*, std::string, py::object>>();
    return plans_.try_emplace(function.ptr(), Plan{std::move(kernel), signature, std::move(type), std::move(label_of)})
        .first->second;
  }

  void record(Calls::Begun begun, const Plan& plan, Side& inputs, Side& outputs) {
    std::string label;
    if (!plan.label_of.is_none()) {
      std::tie(label, begun.kind) = plan.label_of(begun.args, begun.kwargs).cast<std::pair<std::string, CallKind>>();
      begun.label = label;
    }
    Declaration declared = calls_.declare(begun);
    for (std::uint32_t index = 0; const TorchTensor& each : outputs.tensors)
      calls_.note_output(declared, each, index++, /*is_final=*/true);
    const std::uint32_t op = recording_.operator_of(declared, plan.type, /*in_place=*/false);
    if (recording_.needs_tensors(op)) {
      inputs.take_as_weights(declared.weights, helpers_.weight_of);
      outputs.take_as_weights(declared.made_weights, helpers_.weight_of);
    } else {
      inputs.operands.clear(), outputs.operands.clear();
    }
    const py::gil_scoped_release without_gil;
    recording_.launch(op, declared, std::move(inputs.operands), std::move(outputs.operands));
  }

  Calls& calls_;
  Sources& sources_;
  CallRecording& recording_;
  const Helpers helpers_;
  const pid_t process_ = ::getpid();
  std::unordered_map<PyObject*, Plan> plans_;  // operator_of() keeps each function and its signature
};

}  // namespace

void bind_shortcut(py::module_& module) {
  py::class_<Shortcut>(module, "Shortcut")
      .def(py::init([](Calls& calls, Sources& sources, CallRecording& recording, py::object plan_for, py::object record,
                       py::object weight_of, const py::object& lock) {
             return Shortcut(calls, sources, recording,
                             {std::move(plan_for), std::move(record), std::move(weight_of), lock.attr("acquire"),
                              lock.attr("release")});
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>())
      .def_readwrite("may_record", &Shortcut::may_record)
      .def("run", &Shortcut::run);
}

}  // namespace datadump::python
