// `check`: the run's operators for Python to run again, and the verdict on what that gives.
#include <memory>
#include <tuple>

#include "runtime/analysis/report/print.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/analysis/report/terminal.hpp"
#include "runtime/commands/check_job.hpp"
#include "runtime/format/file_name.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "tools/python/native/boundary.hpp"
#include "tools/python/native/elements.hpp"

namespace datadump::python {
namespace {

// NumPy's name of the type, the shape, and the bytes in a row.
using Values = std::tuple<std::string, Shape, py::buffer>;
// The number of a tensor; the node and the output of the model that it stands for; its values; and those with noise.
using Reference = std::tuple<std::size_t, std::string, std::uint32_t, Values, std::vector<Values>>;

Array array_of(const Values& values) {
  const py::buffer_info bytes = std::get<py::buffer>(values).request();
  const auto* first = static_cast<const std::byte*>(bytes.ptr);
  const auto type = type_called(std::get<std::string>(values));
  if (!type) throw Error(fmt::format("a result of type {} cannot be compared", std::get<std::string>(values)));
  return {*type, std::get<Shape>(values), Buffer(first, first + bytes.size)};
}

using Path = std::filesystem::path;

class Checking {
 public:
  Checking(const Path& run, const Path& model, const std::optional<Path>& graph, const std::optional<Path>& csv,
           const std::optional<Path>& html, const store::Filter& filter, bool allow_unpaired,
           const std::vector<std::string>& excluded, bool is_command)
      : path_(run),
        progress_(is_command ? terminal_progress() : nullptr),
        run_(value_of(analysis::CheckedRun::open(
            {run,
             model,
             graph.value_or(""),
             csv.value_or(""),
             html.value_or(""),
             {.filter = filter, .progress = progress_, .allow_unpaired = allow_unpaired, .excluded = excluded}},
            interruptible()))) {}

  [[nodiscard]] std::vector<std::vector<std::size_t>> steps() const { return run_->steps(); }
  [[nodiscard]] std::string describe(std::size_t op) const {
    return json_object([&](JsonWriter& json) { run_->describe(json, op); });
  }

  // `shape` is the model's, for a tiled tensor whose head lacks it. Null if the padding cannot be taken out.
  [[nodiscard]] std::unique_ptr<Elements> elements(std::size_t number, const std::optional<Shape>& shape) const {
    const store::Tensor& tensor = run_->tensor(number);
    Geometry geometry = tensor.geometry;
    if (!geometry.original_shape && is_tiled(geometry.format)) geometry.original_shape = shape;
    const LogicalLayout logical = store::logical_layout(tensor, geometry);
    return logical.as_stored ? nullptr : Elements::of(tensor, logical.layout, std::nullopt);
  }

  double measure(std::size_t op, const std::vector<std::size_t>& reads, const std::vector<Reference>& outputs,
                 bool computes_floats, std::string nodes) {
    std::vector<const store::Tensor*> inputs(reads.size());
    std::ranges::transform(reads, inputs.begin(), [&](std::size_t number) { return &run_->tensor(number); });
    std::vector<analysis::Expected> expected(outputs.size());
    std::ranges::transform(outputs, expected.begin(), [&](const Reference& each) { return expected_of(each); });
    return run_->check().measure(op, inputs, std::move(expected), computes_floats, std::move(nodes));
  }

  void add_weight(std::size_t op, const Reference& weight) { run_->check().add_weight(op, expected_of(weight)); }
  void skip(std::size_t op, std::string reason) { run_->check().skip(op, std::move(reason)); }
  void forget(std::size_t op) { run_->check().forget(op); }
  [[nodiscard]] std::optional<std::size_t> culprit() { return run_->check().culprit(); }

  void show_progress(std::size_t done) const {
    if (progress_) progress_("running operators again", done, run_->check().operators().size());
  }

  void add_source(const Path& path) { run_->sources().add(path); }
  [[nodiscard]] mode_t allowed_mode(const Path& path) const { return run_->sources().allowed_mode(path); }
  void check_reports() {
    if (const Outcome free = run_->check_reports(); !free) throw Error(free.reason());
  }

  void finish(const std::vector<std::string>& notes, const std::vector<std::string>& errors) {
    result_ = value_of(run_->finish(notes, errors));
  }
  [[nodiscard]] std::string json() const { return json_of(result_); }
  // Returns the exit status.
  [[nodiscard]] int print(bool as_json, bool all, std::optional<std::string> explain) const {
    const int status = analysis::print(result_, {path_, as_json, all, std::move(explain)});
    return std::fflush(stdout) == 0 ? status : fail("cannot write to standard output");
  }

 private:
  [[nodiscard]] analysis::Expected expected_of(const Reference& reference) const {
    const auto& [number, node, index, values, noise] = reference;
    analysis::Expected expected{&run_->tensor(number), {node, index}, array_of(values)};
    std::ranges::transform(noise, std::back_inserter(expected.noise), array_of);
    return expected;
  }

  Path path_;
  Progress progress_;
  std::unique_ptr<analysis::CheckedRun> run_;
  analysis::Comparison result_;
};

}  // namespace

void bind_checking(py::module_& module) {
  py::class_<Checking>(module, "Checking")
      .def(py::init<const Path&, const Path&, const std::optional<Path>&, const std::optional<Path>&,
                    const std::optional<Path>&, const store::Filter&, bool, const std::vector<std::string>&, bool>(),
           WithoutGil())
      .def("steps", &Checking::steps)
      .def("describe", &Checking::describe)
      .def("elements", &Checking::elements, WithoutGil())
      .def("measure", &Checking::measure)
      .def("add_weight", &Checking::add_weight)
      .def("skip", &Checking::skip)
      .def("forget", &Checking::forget)
      .def("culprit", &Checking::culprit, WithoutGil())
      .def("show_progress", &Checking::show_progress)
      .def("add_source", &Checking::add_source)
      .def("allowed_mode", &Checking::allowed_mode)
      .def("check_reports", &Checking::check_reports)
      .def("finish", &Checking::finish, WithoutGil())
      .def("json", &Checking::json, WithoutGil())
      .def("print", &Checking::print, WithoutGil());
  module.def("flat_name", &flat_name);
}

}  // namespace datadump::python
