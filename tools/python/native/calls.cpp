#include "tools/python/native/calls.hpp"

#include "tools/python/native/sources.hpp"

namespace datadump::python {
namespace {

constexpr std::size_t kWritesKept =
    64;  // of parts of one storage; a read of what only an older one wrote gets no producer

Reading reading_of(const Span& read, const Span& written) {
  if (read == written) return Reading::whole;
  const bool is_inside = written.start <= read.start && read.end <= written.end && !written.has_gaps;
  return is_inside && read.dtype == written.dtype && !read.has_repeats ? Reading::view : Reading::overlap;
}

std::vector<TorchTensor> tensors_in(const py::list& list) { return {list.begin(), list.end()}; }

// The fields of a Region of _memory.py.
py::object region_of(py::handle value) {
  const TorchTensor tensor(value);
  if (!tensor.storage) return py::none();
  const Span& span = tensor.span;
  return py::make_tuple(tensor.storage, span.start, span.end, py::handle(span.dtype), span.shape, span.strides,
                        span.has_gaps, span.has_repeats);
}

void bind_names(py::module_& module) {
  py::class_<Names::Held>(module, "Held")
      .def_readonly("name", &Names::Held::name)
      .def_readonly("parameter", &Names::Held::parameter);
  py::class_<Names>(module, "Names")
      .def(py::init())
      .def("look_at", &Names::look_at)
      .def("add",
           [](Names& names, py::handle value, const std::string& name, const std::string& parameter) {
             names.add(value, {name, parameter});
           })
      .def("find", [](const Names& names, py::handle tensor) {
        const Names::Held* held = names.find(TorchTensor(tensor));
        return held != nullptr ? std::optional(*held) : std::nullopt;
      });
}

}  // namespace

void Calls::begin_step(std::uint64_t number) {
  if (number <= step_) note_gap(/*is_long=*/true);  // a reader could not tell the earlier tasks from the new ones
  counts_.clear();
  step_ = number, tasks_ = 0;
}

void Calls::note_gap(bool is_long) {
  ++era_;
  if (is_long) memory_.clear(), returned_.clear();
}

void Calls::note_allocated(const TorchTensor& tensor) {
  if (tensor.storage) memory_[tensor.storage].is_allocated = true;
}

void Calls::note_return(const std::string& path, py::handle result) {
  std::uint32_t index = 0;
  add_returned(path, result, index);
}

void Calls::add_returned(const std::string& path, py::handle value, std::uint32_t& index) {
  for_each_leaf(value, [&](py::handle each) {
    if (py::isinstance<py::dict>(each)) {
      for (const auto& [name, member] : py::reinterpret_borrow<py::dict>(each)) add_returned(path, member, index);
      return;
    }
    const std::uint32_t place = index++;
    if (!is_tensor_with_storage(each)) return;
    const TorchTensor tensor(each);
    if (const Write* write = last_write(tensor)) {
      returned_.push_back({path, producer_of(place, tensor, *write)});
      returned_.back().producer.step = write->step;
    }
  });
}

const Calls::Write* Calls::last_write(const TorchTensor& tensor) const {
  const Memory* memory = memory_.find(tensor.storage);
  if (memory == nullptr) return nullptr;
  const auto found = std::find_if(memory->writes.rbegin(), memory->writes.rend(), [&](const Write& each) {
    return each.span.start < tensor.span.end && tensor.span.start < each.span.end;
  });
  return found != memory->writes.rend() ? &*found : nullptr;
}

Producer Calls::producer_of(std::uint32_t index, const TorchTensor& tensor, const Write& write) const {
  const bool is_final = write.is_final && write.era == era_ && !has_compiled_code_;
  return {index, write.task, write.output, is_final ? reading_of(tensor.span, write.span) : Reading::overlap,
          write.step == step_ ? std::nullopt : std::optional(write.step)};
}

void Calls::describe_input(const Begun& begun, std::uint32_t index, Declaration& declared) const {
  const TorchTensor& input = begun.inputs[index];
  const Write* write = last_write(input);
  if (write != nullptr) declared.call.producers.push_back(producer_of(index, input, *write));
  const Names::Held* held = names_.find(input);
  if ((held != nullptr && held->is_weight) || (write != nullptr && write->is_weight)) {
    declared.weights.push_back(index);
    // A weight is hashed as it lies, and its producer's output in row-major order.
    if (declared.call.reads_whole(index) && !input.span.shape.empty())
      declared.call.producers.back().reading = Reading::view;
  }
  if (held != nullptr) return declared.call.names.push_back({false, index, held->name_for(input)});
  const Memory* memory = write == nullptr ? memory_.find(input.storage) : nullptr;
  if (memory == nullptr || !memory->is_allocated) return;
  if (std::ranges::count(begun.filled_in, index) > 0) {
    declared.call.names.push_back({false, index, std::string(dump_data::kUnwrittenName)});
  } else if (begun.written.empty()) {
    declared.call.follows_unseen = true;
  }
}

Declaration Calls::declare(const Begun& begun) {
  const auto site = py::reinterpret_borrow<py::tuple>(begun.site);
  const auto scope = site[0].cast<std::string>();
  const std::string stem = fmt::format("{}{}{}", scope, scope.empty() ? "" : ".", begun.label);
  Declaration declared{fmt::format("{}.{}", stem, counts_[stem]++), tasks_++, begun.site,
                       Call{.kind = begun.kind,
                            .source = site[1].cast<std::string>(),
                            .function = begun.signature.function,
                            .arguments = begun.signature.spelled(begun.args, begun.kwargs, begun.written),
                            .returned = std::exchange(returned_, {}),
                            .follows_unseen = std::exchange(follows_unseen_, false)}};
  for (Returned& each : declared.call.returned) {
    if (each.producer.step == step_) each.producer.step.reset();
  }
  for (std::uint32_t index = 0; index < begun.inputs.size(); ++index) describe_input(begun, index, declared);
  declared.reads_only_weights = !begun.inputs.empty() && declared.weights.size() == begun.inputs.size();
  for (std::uint32_t index = begun.signature.new_outputs; const TorchTensor& each : begun.written) {
    if (const Names::Held* held = names_.find(each)) declared.call.names.push_back({true, index, held->name_for(each)});
    ++index;
  }
  return declared;
}

void Calls::note_output(Declaration& call, const TorchTensor& tensor, std::uint32_t index, bool is_final) {
  if (!tensor.storage) return;
  std::vector<Write>& writes = memory_[tensor.storage].writes;
  if (!writes.empty() && !tensor.span.has_gaps && tensor.span.end - tensor.span.start == tensor.storage_size())
    writes.clear();
  if (writes.size() == kWritesKept) writes.erase(writes.begin());
  const Names::Held* held = follows_weights_ ? names_.find(tensor) : nullptr;
  const bool is_weight = follows_weights_ && (call.reads_only_weights || (held != nullptr && held->is_weight));
  if (is_weight) call.made_weights.push_back(index);
  writes.push_back({step_, era_, call.task, index, call.site, tensor.span, is_final, is_weight});
}

std::pair<py::object, bool> Calls::writer_of(const TorchTensor& tensor) const {
  const Write* write = last_write(tensor);
  return {write != nullptr ? write->site : py::none(), write != nullptr && write->step == step_};
}

void bind_calls(py::module_& module) {
  py::enum_<CallKind> kinds(module, "CallKind");
  for (const auto& row : dump_data::kCallKindRows) kinds.value(std::string(row.name).c_str(), row.value);
  module.attr("outside_scope") = dump_data::kOutsideScope;
  module.def("region_of", region_of);
  module.def("is_tensor_with_storage", is_tensor_with_storage);
  bind_names(module);
  py::class_<Sources>(module, "Sources").def(py::init<py::tuple, py::function>()).def("site", &Sources::site);
  py::class_<Signature>(module, "Signature")
      .def(py::init<std::string, std::vector<Signature::Parameter>, std::uint32_t>());
  py::class_<Declaration>(module, "Declaration")
      .def(py::init([](std::string name, std::uint32_t task) {
        return Declaration{std::move(name), task, py::none(), {}};
      }))
      .def_readonly("name", &Declaration::name)
      .def_readonly("weights", &Declaration::weights)
      .def_readonly("made_weights", &Declaration::made_weights);
  py::class_<Calls>(module, "Calls")
      .def(py::init<const Names&, bool>(), py::keep_alive<1, 2>())
      .def("begin_step", &Calls::begin_step)
      .def("note_gap", &Calls::note_gap)
      .def("note_compiled_code", &Calls::note_compiled_code)
      .def("note_allocated", [](Calls& calls, py::handle tensor) { calls.note_allocated(TorchTensor(tensor)); })
      .def("note_return", &Calls::note_return)
      .def("declare",
           [](Calls& calls, const Signature& signature, const py::tuple& args, const py::dict& kwargs,
              const py::list& inputs, const py::list& written, py::object site, std::string_view label, CallKind kind,
              std::vector<std::uint32_t> filled_in, bool is_lowered) {
             Declaration declared = calls.declare({signature, args, kwargs, tensors_in(inputs), tensors_in(written),
                                                   std::move(site), label, kind, std::move(filled_in)});
             declared.call.is_lowered = is_lowered;
             return declared;
           })
      .def("note_output", [](Calls& calls, Declaration& call, py::handle tensor, std::uint32_t index,
                             bool is_final) { calls.note_output(call, TorchTensor(tensor), index, is_final); })
      .def("writer_of", [](const Calls& calls, py::handle tensor) { return calls.writer_of(TorchTensor(tensor)); });
}

}  // namespace datadump::python
