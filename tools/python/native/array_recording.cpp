// An executor whose device memory is NumPy's arrays.
#include <algorithm>
#include <tuple>

#include "tools/python/native/elements.hpp"
#include "tools/python/native/recording.hpp"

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

class ArrayRecording final : public Recording {
 public:
  explicit ArrayRecording(const Options& options,
                          const std::shared_ptr<LentArrays>& arrays = std::make_shared<LentArrays>())
      : Recording(options, arrays), arrays_(arrays) {
    start(options);
  }

  std::uint32_t declare(std::string name, std::string type) {
    return static_cast<std::uint32_t>(subscriber_.declare({.name = std::move(name), .type = std::move(type)}));
  }

  void end_step() override {
    Recording::end_step();
    arrays_->clear();
  }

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
    if (!config_.watches()) arrays_->clear();  // a watcher reads outputs again until the step ends
  }

 private:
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

  const std::shared_ptr<LentArrays> arrays_;
};

}  // namespace

void bind_array_recording(py::module_& module) {
  module.def("can_dump", [](std::string_view numpy_name) { return type_called(numpy_name).has_value(); });
  py::class_<ArrayRecording, Recording>(module, "ArrayRecording")
      .def(py::init<const Recording::Options&>())
      .def("declare", &ArrayRecording::declare)
      .def("launch", &ArrayRecording::launch);
}

}  // namespace datadump::python
