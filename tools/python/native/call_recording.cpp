// An executor for PyTorch's operators. Its tensors are in this process's memory, or have only their statistics here.
#include <algorithm>
#include <deque>
#include <variant>

#include "runtime/analysis/measure/types.hpp"
#include "runtime/tensor/l2_norm.hpp"
#include "schema/containers.hpp"
#include "tools/python/native/recording.hpp"
#include "tools/python/native/strided_tensor.hpp"

namespace datadump::python {
namespace {

// The number of its DataType and its shape; the counts of NaN, -Inf and +Inf; the least, the largest, the mean and
// the L2 norm.
using MeasuredFields = std::tuple<int, Shape, std::array<std::uint64_t, 3>, std::optional<Number>,
                                  std::optional<Number>, std::optional<double>, std::optional<double>>;
using CallOperands = std::vector<std::variant<StridedTensor::Fields, MeasuredFields>>;

MeasuredFields measured(const StridedTensor::Fields& fields, bool with_norm) {
  const StridedTensor tensor(fields);
  MeasuredFields all{static_cast<int>(tensor.type), tensor.shape, {}, {}, {}, {}, {}};
  auto accumulator = StatisticsAccumulator::for_type(tensor.type);
  if (!accumulator) return all;
  Buffer scratch;
  const Bytes bytes = tensor.elements_in_any_order(scratch);
  accumulator->add(bytes);
  const Statistics own = accumulator->result();
  auto& [type, shape, counts, min, max, mean, norm] = all;
  counts = {own.nans, own.negative_infinities, own.positive_infinities};
  min = own.min, max = own.max, mean = own.mean;
  if (with_norm) {
    L2Norm sum(*describe(tensor.type), tensor.shape, bytes.size());
    sum.add(bytes);
    norm = sum.result();
  }
  return all;
}

class CallRecording final : public Recording {
 public:
  // `wants_tensors`, if given, takes the place of the configuration's dump_data.
  CallRecording(const Options& options, std::optional<bool> wants_tensors)
      : Recording(options, std::make_shared<capture::ProcessMemory>()) {
    if (config_.kind != executor::Kind::data && config_.kind != executor::Kind::none)
      throw Error("a capture dumps tensors or statistics, so its config cannot have a dump_scene or dump_debug");
    // A classic head numbers its tensors without gaps, which would shift the declared edges.
    for (const executor::Entry& entry : config_.entries) {
      if (!entry.type_blacklist.empty() || !entry.name_blacklist.empty())
        throw Error("a capture dumps whole operators, so its config cannot have a blacklist");
    }
    if (wants_tensors) config_.content = *wants_tensors ? capture::Content::tensors : capture::Content::statistics;
    start(options);
  }

  // Whether statistics will do in place of a tensor.
  [[nodiscard]] bool takes_statistics() const { return is_of_statistics() && !settings_.dump_on_nonfinite; }
  [[nodiscard]] bool wants_norms() const { return config_.statistics.contains(Statistic::l2_norm); }

  // A `layer` of the configuration selects it by its name, or by any of `modules`.
  std::uint32_t declare(std::string name, std::string type, std::vector<std::string> modules, bool in_place) {
    return static_cast<std::uint32_t>(subscriber_.declare({.name = std::move(name),
                                                           .type = std::move(type),
                                                           .original_names = std::move(modules),
                                                           .in_place = in_place}));
  }

  // With inputs the operator begins, and with outputs it ends. One that works in place is launched once for each.
  void launch(std::uint32_t op, std::uint32_t task, const CallFields& fields, const std::optional<CallOperands>& inputs,
              const std::optional<CallOperands>& outputs) {
    taken_.clear();
    scratch_in_use_ = 0;
    const Call call = call_of(fields);
    const std::vector<executor::Tensor> read = tensors_of(inputs, [&](std::uint32_t i) { return call.reads_whole(i); });
    const std::vector<executor::Tensor> written = tensors_of(outputs, [](std::uint32_t) { return true; });
    const executor::Launch launch{
        .inputs = read, .outputs = written, .task = executor::TaskKey{0, task}, .call = &call};
    if (inputs) subscriber_.begin_op(executor::OperatorId{op}, launch);
    if (outputs) subscriber_.end_op(executor::OperatorId{op}, launch);
  }

 private:
  [[nodiscard]] bool is_of_statistics() const { return config_.content == capture::Content::statistics; }

  // `hash_is_compared` tells by an operand's number whether a reader will hold its hash against its neighbour's.
  template <class HashIsCompared>
  std::vector<executor::Tensor> tensors_of(const std::optional<CallOperands>& operands,
                                           HashIsCompared hash_is_compared) {
    std::vector<executor::Tensor> tensors;
    for (std::uint32_t i = 0; operands && i < operands->size(); ++i) {
      const auto* strided = std::get_if<StridedTensor::Fields>(&(*operands)[i]);
      tensors.push_back(strided != nullptr ? with_elements(StridedTensor(*strided), hash_is_compared(i))
                                           : with_statistics(std::get<MeasuredFields>((*operands)[i])));
    }
    return tensors;
  }

  executor::Tensor with_elements(const StridedTensor& tensor, bool hash_is_compared) {
    if (scratch_in_use_ == scratch_.size()) scratch_.emplace_back();
    Buffer& scratch = scratch_[scratch_in_use_];
    // Across runs, integers must have equal hashes.
    const bool order_counts = !takes_statistics() || (settings_.store == capture::Store::pack &&
                                                      (hash_is_compared || analysis::rounding_unit(tensor.type) == 0));
    const Bytes bytes = order_counts ? tensor.elements(scratch) : tensor.elements_in_any_order(scratch);
    scratch_in_use_ += bytes.data() == scratch.data() ? 1 : 0;
    return {.data_type = tensor.type,
            .shape = tensor.shape,
            .address = address_of(bytes.empty() ? static_cast<const void*>(this) : bytes.data()),
            .location = executor::Location::host,
            .size = bytes.size(),
            .original_shape = tensor.shape,
            .recorded_address = 0,
            .is_trusted = true};
  }

  executor::Tensor with_statistics(const MeasuredFields& fields) {
    const auto& [type, shape, counts, min, max, mean, norm] = fields;
    const capture::TakenStatistics& taken = taken_.emplace_back(capture::TakenStatistics{
        {element_count(shape).value(), counts[0], counts[1], counts[2], min, max, mean}, norm});
    return {.data_type = static_cast<DataType>(type),
            .shape = shape,
            .address = address_of(&taken),
            .recorded_address = 0,
            .taken = &taken};
  }

  std::deque<capture::TakenStatistics> taken_;
  std::deque<Buffer> scratch_;  // kept from launch to launch, since fresh memory costs more than the copy into it
  std::size_t scratch_in_use_ = 0;
};

}  // namespace

void bind_call_recording(py::module_& module) {
  py::enum_<CallKind> kinds(module, "CallKind");
  for (const auto& row : dump_data::kCallKindRows) kinds.value(std::string(row.name).c_str(), row.value);
  py::enum_<Reading> readings(module, "Reading");
  for (const auto& row : dump_data::kReadingRows) readings.value(std::string(row.name).c_str(), row.value);
  module.attr("outside_scope") = dump_data::kOutsideScope;
  module.attr("unwritten_name") = dump_data::kUnwrittenName;
  module.def("measured", measured, WithoutGil());
  module.def("torch_types", [] {
    std::map<std::string_view, int> numbers;
    for (const auto& row : store::kTorchTypeRows) {
      if (!row.is_coded) numbers[row.label] = static_cast<int>(row.data_type);
    }
    return numbers;
  });

  py::class_<CallRecording, Recording>(module, "CallRecording")
      .def(py::init<const Recording::Options&, std::optional<bool>>())
      .def("takes_statistics", &CallRecording::takes_statistics)
      .def("wants_norms", &CallRecording::wants_norms)
      .def("declare", &CallRecording::declare)
      .def("launch", &CallRecording::launch, WithoutGil());
}

}  // namespace datadump::python
