// Opening a run, choosing tensors, and reading them.
#include <algorithm>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>

#include "runtime/commands/requests.hpp"
#include "runtime/commands/summaries.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "tools/python/native/boundary.hpp"
#include "tools/python/native/elements.hpp"
#include "tools/python/native/opening.hpp"

namespace datadump::python {
namespace {

using analysis::TensorSummary;

// Some tensors of a run, in run order. It never changes, so any thread may use it.
class Selection {
 public:
  static Selection open(const std::filesystem::path& path, const Untyped& untyped, const store::Filter& filter) {
    store::OpenOptions options = open_options(untyped);
    options.steps = filter.steps;
    auto run = std::make_shared<const store::Run>(value_of(store::open_run(path, options)));
    std::vector<TensorSummary> tensors;
    for (const store::Dump* dump : store::in_run_order(value_of(store::select(*run, filter)))) {
      for (const store::Tensor& tensor : dump->tensors) tensors.push_back({dump, &tensor});
    }
    return {std::move(run), std::move(tensors)};
  }

  [[nodiscard]] std::string messages() const {
    return json_object([&](JsonWriter& json) {
      json.field("notes", store::notes_of(*run_));
      json.field("errors", store::problems_of(*run_, value_of(store::select(*run_, {})), {}));
    });
  }

  [[nodiscard]] std::string requests() const {
    return json_object([&](JsonWriter& json) {
      write_json(json.key("requests"), analysis::requests_in(value_of(store::select(*run_, {}))));
    });
  }

  [[nodiscard]] std::size_t size() const { return tensors_.size(); }

  [[nodiscard]] Selection filtered(const store::Filter& filter) const {
    Selection kept(run_, {});
    const auto offer = [&](const TensorSummary& each) {
      if (filter.keeps(*each.tensor) && filter.keeps(*each.dump)) kept.tensors_.push_back(each);
    };
    if (filter.op_names.size() == 1 && filter.op_names[0].find_first_of("*?[") == std::string::npos) {
      for (const std::size_t number : numbers_named(filter.op_names[0])) offer(tensors_[number]);
    } else {
      std::ranges::for_each(tensors_, offer);
    }
    return kept;
  }

  [[nodiscard]] Selection taken(const std::vector<std::size_t>& numbers) const {
    Selection kept(run_, {});
    for (const std::size_t number : numbers) kept.tensors_.push_back(tensors_.at(number));
    return kept;
  }

  [[nodiscard]] std::string describe(std::size_t number) const {
    return json_object([&](JsonWriter& json) { write_json_fields(json, tensors_.at(number)); });
  }

  [[nodiscard]] std::string statistics() const {
    analysis::Summaries all{{}, tensors_, {}, {}};
    analysis::add_statistics(all, interruptible());
    return json_object([&](JsonWriter& json) {
      json.key("tensors").array([&] {
        for (const TensorSummary& each : all.tensors) json.object([&] { write_json_fields(json, each); });
      });
      for (const TensorSummary& each : all.tensors) {
        if (!each.tensor->problem.empty()) all.errors.push_back(store::problem_text(*each.dump, *each.tensor));
      }
      json.field("notes", all.notes).field("errors", all.errors);
    });
  }

  // What is uncertain about the logical layout, if anything.
  [[nodiscard]] std::string doubt(std::size_t number) const { return store::logical_layout(readable(number)).doubt; }

  // Null if `copy` is false and it cannot be mapped.
  [[nodiscard]] std::unique_ptr<Elements> elements(std::size_t number, bool stored, std::optional<bool> copy) const {
    const store::Tensor& tensor = readable(number);
    const Layout layout = stored ? store::stored_layout(tensor) : store::logical_layout(tensor).layout;
    return Elements::of(tensor, layout, copy);
  }

 private:
  Selection(std::shared_ptr<const store::Run> run, std::vector<TensorSummary> tensors)
      : run_(std::move(run)), tensors_(std::move(tensors)) {}

  // So that looking up each operator in turn does not take the square of their number.
  [[nodiscard]] std::span<const std::size_t> numbers_named(const std::string& op_name) const {
    std::call_once(by_name_->is_made, [&] {
      for (std::size_t number = 0; number < tensors_.size(); ++number) {
        const store::Dump& dump = *tensors_[number].dump;
        for (const std::string& name : std::set{flat_name(dump.op_name), flat_name(dump.op_name_in_file())})
          by_name_->numbers[name].push_back(number);
      }
    });
    const auto found = by_name_->numbers.find(flat_name(op_name));
    return found != by_name_->numbers.end() ? found->second : std::span<const std::size_t>();
  }

  [[nodiscard]] const store::Tensor& readable(std::size_t number) const {
    const store::Dump& dump = *tensors_.at(number).dump;
    const store::Tensor& tensor = *tensors_[number].tensor;
    if (!tensor.problem.empty()) throw Error(store::problem_text(dump, tensor));
    if (!tensor.storage.file)
      throw Error(fmt::format("{}: only statistics of {} were dumped", *dump.file, tensor.slot()));
    return tensor;
  }

  struct ByName {
    std::once_flag is_made;
    std::unordered_map<std::string, std::vector<std::size_t>> numbers;
  };

  std::shared_ptr<const store::Run> run_;
  std::vector<TensorSummary> tensors_;
  std::shared_ptr<ByName> by_name_ = std::make_shared<ByName>();
};

store::Filter make_filter(std::vector<std::string> op_names, std::vector<std::string> op_types,
                          std::vector<std::string> models, const std::optional<std::string>& steps,
                          const std::optional<std::string>& devices, const std::optional<std::string>& side,
                          std::optional<std::uint64_t> index) {
  const auto ranges = [](std::string_view what, const std::optional<std::string>& text) {
    auto parsed = text ? store::parse_ranges(*text) : std::vector<store::NumberRange>();
    if (!parsed) throw py::value_error(parsed.error().in(what).reason());
    return std::move(*parsed);
  };
  const auto role = ddgen::from_name<store::Role>(side.value_or(""));
  if (side && !role) throw py::value_error(fmt::format("side: '{}' is neither 'input' nor 'output'", *side));
  return {std::move(op_names),
          std::move(op_types),
          std::move(models),
          ranges("step", steps),
          ranges("device", devices),
          role,
          index};
}

}  // namespace

void bind_tensors(py::module_& module) {
  py::class_<store::Filter>(module, "Filter").def(py::init(&make_filter));
  py::class_<Elements>(module, "Elements", py::buffer_protocol())
      .def_buffer(&Elements::buffer)
      .def("arrangement", &Elements::arrangement);
  py::class_<Selection>(module, "Selection")
      .def_static("open", &Selection::open, WithoutGil())
      .def("messages", &Selection::messages, WithoutGil())
      .def("requests", &Selection::requests, WithoutGil())
      .def("__len__", &Selection::size)
      .def("filtered", &Selection::filtered, WithoutGil())
      .def("taken", &Selection::taken)
      .def("describe", &Selection::describe)
      .def("statistics", &Selection::statistics, WithoutGil())
      .def("doubt", &Selection::doubt)
      .def("elements", &Selection::elements, WithoutGil());
}

}  // namespace datadump::python
