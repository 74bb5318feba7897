// An executor whose device memory is NumPy's arrays.
#include <algorithm>
#include <map>
#include <memory>
#include <tuple>

#include "runtime/executor/acl_json.hpp"
#include "runtime/executor/subscriber.hpp"
#include "runtime/executor/unused_directory.hpp"
#include "tools/python/native/boundary.hpp"
#include "tools/python/native/elements.hpp"

namespace datadump::python {
namespace {

// Readers tell an input's producer by its address. An allocator hands the same one out again and again, which would
// name false producers. So each array has a made-up address of its own, and this serves its bytes from there.
// A view is recorded at an address within its base, but served from its own: a transpose has other bytes than its base.
class LentArrays final : public capture::Memory {
 public:
  // These two need the GIL. Until clear(), Python can neither free nor resize the array.
  std::uint64_t lend(std::uint64_t address, const py::buffer& bytes) {
    return arrays_.insert_or_assign(address, bytes.request()).first->second.size;
  }
  void clear() { arrays_.clear(); }

  [[nodiscard]] bool includes_process() const override { return false; }
  [[nodiscard]] bool copy(std::uint64_t address, std::span<std::byte> into) const override {
    const auto after = arrays_.upper_bound(address);
    if (after == arrays_.begin()) return false;
    const auto& [start, array] = *std::prev(after);
    if (address - start + into.size() > static_cast<std::uint64_t>(array.size)) return false;
    std::copy_n(static_cast<const std::byte*>(array.ptr) + (address - start), into.size(), into.begin());
    return true;
  }

 private:
  std::map<std::uint64_t, py::buffer_info> arrays_;
};

// An operator and the number of its output.
using Origin = std::optional<std::pair<std::string, std::uint32_t>>;
// NumPy's name of the type, the shape, the address to serve it from, the address to record, the bytes in a row, and
// what it stands for.
using Operand = std::tuple<std::string, Shape, std::uint64_t, std::uint64_t, py::buffer, Origin>;

// Those of the environment, but for the given ones.
capture::Settings settings_with(const std::map<std::string, std::string>& given) {
  capture::Settings settings = value_of(capture::Settings::from_environment());
  for (const auto& [name, text] : given) {
    if (const Outcome taken = settings.set(name, text); !taken) throw Error(taken.in(name).reason());
  }
  return settings;
}

// For one thread at a time.
class Recording {
 public:
  // `config_text` is the content of an acl.json. With neither that nor a file, everything is dumped.
  Recording(const std::optional<std::filesystem::path>& directory,
            const std::optional<std::filesystem::path>& config_file, const std::optional<std::string>& config_text,
            const std::string& model, std::uint32_t device, const std::map<std::string, std::string>& settings)
      : subscriber_({.name = model, .device_id = device, .is_static = true},
                    {.memory = arrays_, .log = log(), .settings = settings_with(settings)}) {
    const executor::Circumstances circumstances{.path = directory.value_or("")};
    executor::Verdict verdict{
        {},
        {.kind = executor::Kind::data, .path = circumstances.path, .mode = info::DumpMode::all, .entries = {{}}},
        {}};
    if (config_file) verdict = executor::read_acl_json(*config_file, circumstances);
    if (config_text) verdict = executor::check_acl_json(*config_text, circumstances);
    verdict.log(config_file.value_or("config").native(), log());
    if (verdict.refusal) throw Error(messages_.back().second);
    watches_ = verdict.config.watches();
    if (!verdict.config.path.empty()) verdict.config.path = std::filesystem::absolute(verdict.config.path);
    follows_order_ = watches_ || std::ranges::any_of(verdict.config.entries,
                                                     [](const auto& entry) { return !entry.ranges.empty(); });
    {
      const py::gil_scoped_release without_gil;
      executor::wait_for_unused_directory(verdict.config.path, model, device);
    }
    subscriber_.configure(std::move(verdict.config));
  }

  // Whether what is dumped depends on the operators before it in the step, so that steps cannot be mixed.
  [[nodiscard]] bool follows_order() const { return follows_order_; }

  std::uint32_t declare(std::string name, std::string type) {
    return static_cast<std::uint32_t>(subscriber_.declare({.name = std::move(name), .type = std::move(type)}));
  }

  void begin_step(std::optional<std::uint64_t> number) { subscriber_.begin_step(number); }
  void end_step() {
    subscriber_.end_step();
    arrays_->clear();
  }

  bool needs_tensors(std::uint32_t op) { return subscriber_.needs_tensors(executor::OperatorId{op}); }

  // With a `fault`, the operator failed for that reason instead of ending.
  void launch(std::uint32_t op, const std::vector<Operand>& inputs, const std::vector<Operand>& outputs,
              const std::optional<std::string>& fault) {
    const std::vector<executor::Tensor> lent_inputs = lend(inputs);
    const std::vector<executor::Tensor> lent_outputs = lend(outputs);
    {
      const py::gil_scoped_release without_gil;
      const executor::Launch launch{.inputs = lent_inputs, .outputs = lent_outputs, .task = executor::TaskKey{0, op}};
      subscriber_.begin_op(executor::OperatorId{op}, launch);
      if (fault) subscriber_.fault({.task = *launch.task, .description = *fault});
      if (!fault) subscriber_.end_op(executor::OperatorId{op}, launch);
    }
    if (!watches_) arrays_->clear();  // a watcher reads outputs again until the step ends
  }

  // Whether it is an error, and the text, of each since the last call.
  py::list take_messages() {
    py::list taken;
    for (const auto& [is_error, text] : std::exchange(messages_, {}))
      taken.append(py::make_tuple(is_error, py::bytes(text)));
    return taken;
  }

  std::string finish() {
    end_step();
    const executor::Report report = [&] {
      const py::gil_scoped_release without_gil;  // it may wait for a slow disk
      return subscriber_.finish();
    }();
    return json_object([&](JsonWriter& json) {
      json.field("directory", report.directories.empty() ? std::nullopt : std::optional(report.directories.front()));
      json.field("files", report.files).field("errors", report.reasons).field("failures", report.failures);
      json.field("overflows", report.overflows).field("unmatched", report.unmatched);
      json.field("first_overflow", report.overflows == 0 ? std::nullopt : std::optional(report.first_overflow));
    });
  }

 private:
  Log log() {
    return
        [this](Severity severity, std::string_view text) { messages_.emplace_back(severity == Severity::error, text); };
  }

  std::vector<executor::Tensor> lend(const std::vector<Operand>& operands) {
    std::vector<executor::Tensor> tensors;
    for (const auto& [numpy_name, shape, address, recorded_address, bytes, origin] : operands) {
      executor::Tensor& tensor = tensors.emplace_back();
      tensor.data_type = type_called(numpy_name).value();
      tensor.shape = tensor.original_shape = shape;
      tensor.address = address;
      tensor.recorded_address = recorded_address;
      tensor.size = arrays_->lend(address, bytes);
      if (origin) tensor.original_op = {.name = origin->first, .output_index = origin->second};
    }
    return tensors;
  }

  std::vector<std::pair<bool, std::string>> messages_;
  const std::shared_ptr<LentArrays> arrays_ = std::make_shared<LentArrays>();
  executor::Subscriber subscriber_;
  bool watches_ = false;
  bool follows_order_ = false;
};

}  // namespace

void bind_recording(py::module_& module) {
  using OptionalPath = std::optional<std::filesystem::path>;
  module.def("can_dump", [](std::string_view numpy_name) { return type_called(numpy_name).has_value(); });
  py::class_<Recording>(module, "Recording")
      .def(py::init<OptionalPath, OptionalPath, std::optional<std::string>, std::string, std::uint32_t,
                    std::map<std::string, std::string>>())
      .def("follows_order", &Recording::follows_order)
      .def("declare", &Recording::declare)
      .def("begin_step", &Recording::begin_step)
      .def("end_step", &Recording::end_step)
      .def("needs_tensors", &Recording::needs_tensors)
      .def("launch", &Recording::launch)
      .def("take_messages", &Recording::take_messages)
      .def("finish", &Recording::finish);
}

}  // namespace datadump::python
