// `check`: the run's operators for Python to run again, and the verdict on what that gives.
#include <memory>
#include <tuple>
#include <unordered_map>

#include "runtime/analysis/blame/check.hpp"
#include "runtime/analysis/blame/jump.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/format/file_name.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/sources.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/comparison_text.hpp"
#include "tools/cli/terminal.hpp"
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

// Python knows operators by their place in the check, and tensors by a number of their own.
class Checking {
 public:
  Checking(const std::filesystem::path& run, const std::filesystem::path& model,
           const std::optional<std::filesystem::path>& graph, const store::Filter& filter, bool allow_unpaired,
           const std::vector<std::string>& excluded, bool is_command)
      : progress_(is_command ? cli::terminal_progress() : nullptr),
        run_(value_of(store::open_run(run, {.use_index = false, .progress = interruptible(), .steps = filter.steps}))),
        graph_(graph ? std::make_unique<const analysis::Graph>(value_of(analysis::Graph::read(*graph))) : nullptr),
        check_(run_, model,
               {.filter = filter,
                .graph = graph_.get(),
                .progress = progress_,
                .allow_unpaired = allow_unpaired,
                .excluded = excluded}) {
    model_.path = model;
    const SourceScope scope(&sources_);
    std::ranges::for_each(run_.dumps, store::add_to_sources);
    if (graph) sources_.add(*graph);
    for (const store::Dump* dump : check_.operators()) {
      for (const store::Tensor& tensor : dump->tensors) {
        numbers_[&tensor] = tensors_.size();
        tensors_.push_back(&tensor);
      }
    }
  }

  // The operators of each step of each device.
  [[nodiscard]] std::vector<std::vector<std::size_t>> steps() const {
    std::vector<std::vector<std::size_t>> steps;
    std::unordered_map<const store::Place*, std::size_t> places;
    for (std::size_t op = 0; op < check_.operators().size(); ++op) {
      const auto [place, is_new] = places.try_emplace(check_.operators()[op]->place, steps.size());
      (is_new ? steps.emplace_back() : steps[place->second]).push_back(op);
    }
    return steps;
  }

  [[nodiscard]] std::string describe(std::size_t op) const {
    const store::Dump& dump = *check_.operators()[op];
    const analysis::GraphOp* node = graph_ ? graph_->find(dump.op_name) : nullptr;
    return json_object([&](JsonWriter& json) {
      json.field("number", op).field("name", node != nullptr ? node->name : dump.op_name);
      json.field("type", node != nullptr ? node->type : dump.op_type).field("occurrence", check_.occurrence(op));
      json.field("is_selected", check_.is_selected(op)).field("is_conversion", analysis::is_conversion(dump.op_type));
      for (const store::Role role : {store::Role::input, store::Role::output}) {
        json.key(fmt::format("{}s", name(role))).array([&] {
          for (const store::Tensor& each : analysis::tensors_of(dump, role)) write_tensor(json, dump, node, each);
        });
      }
      json.key("sources").array([&] {
        for (const analysis::Edge& edge : check_.dataflow().edges_into(dump)) {
          if (edge.skipped == 0) json.value(numbers_.at(edge.source.tensor));
        }
      });
    });
  }

  // `shape` is the model's, for a tiled tensor whose head lacks it. Null if the padding cannot be taken out.
  [[nodiscard]] std::unique_ptr<Elements> elements(std::size_t number, const std::optional<Shape>& shape) const {
    const store::Tensor& tensor = *tensors_.at(number);
    Geometry geometry = tensor.geometry;
    if (!geometry.original_shape && is_tiled(geometry.format)) geometry.original_shape = shape;
    const LogicalLayout logical = store::logical_layout(tensor, geometry);
    return logical.as_stored ? nullptr : Elements::of(tensor, logical.layout, std::nullopt);
  }

  double measure(std::size_t op, const std::vector<std::size_t>& reads, const std::vector<Reference>& outputs,
                 bool computes_floats, std::string nodes) {
    std::vector<const store::Tensor*> inputs(reads.size());
    std::ranges::transform(reads, inputs.begin(), [&](std::size_t number) { return tensors_.at(number); });
    std::vector<analysis::Expected> expected(outputs.size());
    std::ranges::transform(outputs, expected.begin(), [&](const Reference& each) { return expected_of(each); });
    return check_.measure(op, inputs, std::move(expected), computes_floats, std::move(nodes));
  }
  void add_weight(std::size_t op, const Reference& weight) { check_.add_weight(op, expected_of(weight)); }
  void skip(std::size_t op, std::string reason) { check_.skip(op, std::move(reason)); }
  void forget(std::size_t op) { check_.forget(op); }
  [[nodiscard]] std::optional<std::size_t> culprit() { return check_.culprit(); }

  void show_progress(std::size_t done) const {
    if (progress_) progress_("running operators again", done, check_.operators().size());
  }

  // For the files that Python reads: the model, and its weights.
  void add_source(const std::filesystem::path& path) { sources_.add(path); }
  [[nodiscard]] mode_t allowed_mode(const std::filesystem::path& path) const { return sources_.allowed_mode(path); }

  void check_reports(const std::optional<std::filesystem::path>& csv,
                     const std::optional<std::filesystem::path>& html) {
    const SourceScope scope(&sources_);
    if (const Outcome free = analysis::check_reports(csv.value_or(""), html.value_or("")); !free)
      throw Error(free.reason());
  }

  void finish(const std::optional<std::filesystem::path>& csv, const std::optional<std::filesystem::path>& html,
              const std::vector<std::string>& notes, const std::vector<std::string>& errors) {
    const SourceScope scope(&sources_);
    result_ = check_.finish();
    if (result_.rows.empty()) throw Error("there is no operator to check, or the filters match none");
    std::ranges::copy(notes, std::back_inserter(result_.notes));
    std::ranges::copy(errors, std::back_inserter(result_.errors));
    if (result_.paired() == 0 && result_.errors.empty())
      result_.errors.push_back(fmt::format("no operator of {} could be run again", run_.path.native()));
    const auto note_failure = [&](const Outcome& written) {
      if (!written) result_.errors.push_back(written.reason());
    };
    if (csv) note_failure(analysis::write_csv(*csv, result_, *analysis::parse_metric_set("basic")));
    if (html) note_failure(analysis::write_html(*html, result_, run_, model_));
  }

  [[nodiscard]] std::string json() const {
    return json_object([&](JsonWriter& json) { write_json_fields(json, result_); });
  }

  // Prints the result as `compare` does, and returns the exit status.
  [[nodiscard]] int print(bool as_json, bool all) const {
    cli::print_notes(result_.notes);
    as_json ? cli::print_json(result_) : cli::print_comparison(result_, run_.path, all);
    const int status = cli::print_errors(result_.errors, result_.has_findings() ? cli::kExitFinding : cli::kExitFine);
    return std::fflush(stdout) == 0 ? status : cli::fail("cannot write to standard output");
  }

 private:
  [[nodiscard]] analysis::Expected expected_of(const Reference& reference) const {
    const auto& [number, node, index, values, noise] = reference;
    analysis::Expected expected{tensors_.at(number), {node, index}, array_of(values)};
    std::ranges::transform(noise, std::back_inserter(expected.noise), array_of);
    return expected;
  }

  [[nodiscard]] std::optional<analysis::OutputName> origin_of(const analysis::GraphOp* node,
                                                              const store::Tensor& tensor) const {
    if (!tensor.original_name.empty()) return analysis::OutputName{tensor.original_name, tensor.original_index};
    if (node == nullptr) return std::nullopt;
    const auto origins = tensor.role == store::Role::input ? graph_->origins_of_input(*node, tensor.index)
                                                           : graph_->origins_of_output(*node, tensor.index);
    return origins.empty() ? std::nullopt : origins[0].origin;
  }

  static std::string_view obstacle_of(const store::Dump& dump, const store::Tensor& tensor) {
    if (!tensor.problem.empty()) return "is damaged";
    if (!tensor.storage.file) return "has only statistics";
    if (store::is_placeholder(tensor)) return "was not dumped";
    if (!store::has_values(tensor)) return "has a type whose values are not established";
    return tensor.role == store::Role::input && analysis::holds_result(dump, tensor) ? "holds the result" : "";
  }

  void write_tensor(JsonWriter& json, const store::Dump& dump, const analysis::GraphOp* node,
                    const store::Tensor& tensor) const {
    json.object([&] {
      json.field("number", numbers_.at(&tensor)).field("index", tensor.index).field("slot", tensor.slot());
      json.field("dtype", store::type_label(tensor.data_type)).field("unit", analysis::rounding_unit(tensor.data_type));
      json.field("obstacle", obstacle_of(dump, tensor));
      if (const auto origin = origin_of(node, tensor))
        json.field("origin_name", origin->op_name).field("origin_index", origin->index);
      const analysis::Edge* edge = check_.dataflow().edge_into(dump, tensor);
      if (edge != nullptr && edge->skipped == 0) json.field("source", numbers_.at(edge->source.tensor));
    });
  }

  Progress progress_;
  Sources sources_;
  store::Run run_;
  store::Run model_;  // only a path, for the report
  std::unique_ptr<const analysis::Graph> graph_;
  analysis::Check check_;
  std::vector<const store::Tensor*> tensors_;
  std::unordered_map<const store::Tensor*, std::size_t> numbers_;
  analysis::Comparison result_;
};

}  // namespace

void bind_checking(py::module_& module) {
  using Path = std::filesystem::path;
  py::class_<Checking>(module, "Checking")
      .def(py::init<const Path&, const Path&, const std::optional<Path>&, const store::Filter&, bool,
                    const std::vector<std::string>&, bool>(),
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
