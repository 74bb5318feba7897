// `datadump.torch.check`: the verdict on operators as they run.
#include "runtime/analysis/report/report.hpp"
#include "runtime/commands/live_check.hpp"
#include "tools/python/native/boundary.hpp"
#include "tools/python/native/calls.hpp"

namespace datadump::python {
namespace {

// The number of an output, its values by the reference, and the same with noise.
using LiveReference = std::tuple<std::uint32_t, StridedTensor::Fields, std::vector<StridedTensor::Fields>,
                                 std::optional<StridedTensor::Fields>>;

// For one thread at a time.
class LiveChecking {
 public:
  LiveChecking(std::string model, std::optional<std::uint64_t> rank, bool allow_unpaired)
      : check_({.device = rank, .model = std::move(model)}, {.allow_unpaired = allow_unpaired}) {}

  void begin(const Declaration& call, std::string type, const std::vector<StridedTensor::Fields>& inputs,
             const std::vector<StridedTensor::Fields>& outputs) {
    const Call& declared = call.call;
    check_.begin(call.name, std::move(type), call.task, declared);
    for (std::uint32_t i = 0; i < inputs.size(); ++i) {
      const StridedTensor input(inputs[i]);
      check_.add_input(i, input.type, input.shape,
                       declared.reads_whole(i) ? input.elements(scratch_) : input.elements_in_any_order(scratch_));
    }
    for (std::uint32_t i = 0; i < outputs.size(); ++i) check_.add_output(i, StridedTensor(outputs[i]).array());
  }

  double measure(const std::vector<LiveReference>& outputs) {
    std::vector<analysis::LiveCheck::Reference> references;
    for (const auto& [output, values, noise, own] : outputs) {
      references.push_back({output, StridedTensor(values).array()});
      for (const StridedTensor::Fields& each : noise) references.back().noise.push_back(StridedTensor(each).array());
      if (own) references.back().own = StridedTensor(*own).array();
    }
    return check_.measure(std::move(references));
  }

  void skip(std::string reason) { check_.skip(std::move(reason)); }
  void note_trials(std::optional<analysis::Trial> failed, bool has_reference) {
    check_.note_trials(failed, has_reference);
  }
  bool end() { return check_.end(); }

  std::string finish(const std::vector<std::string>& notes, const std::string& unseen) {
    return json_of(value_of(check_.finish(notes, unseen)));
  }

 private:
  analysis::LiveCheck check_;
  Buffer scratch_;
};

}  // namespace

void bind_live_checking(py::module_& module) {
  py::enum_<analysis::Trial>(module, "Trial")
      .value("again", analysis::Trial::again)
      .value("contiguous", analysis::Trial::contiguous)
      .value("fresh_memory", analysis::Trial::fresh_memory);
  py::class_<LiveChecking>(module, "LiveChecking")
      .def(py::init<std::string, std::optional<std::uint64_t>, bool>())
      .def("begin", &LiveChecking::begin, WithoutGil())
      .def("measure", &LiveChecking::measure, WithoutGil())
      .def("skip", &LiveChecking::skip)
      .def("note_trials", &LiveChecking::note_trials)
      .def("end", &LiveChecking::end, WithoutGil())
      .def("finish", &LiveChecking::finish, WithoutGil());
}

}  // namespace datadump::python
