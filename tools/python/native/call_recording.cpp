#include "tools/python/native/call_recording.hpp"

#include <fnmatch.h>

#include "runtime/analysis/measure/types.hpp"
#include "runtime/tensor/l2_norm.hpp"
#include "schema/containers.hpp"

namespace datadump::python {
namespace {

// Each measure gets so much at a time, so that all but the first find it in the cache.
constexpr std::size_t kMeasuredAtOnce = std::size_t{256} << 10;

capture::Weight measure(const StridedTensor& tensor, bool with_norm, bool with_hash) {
  auto accumulator = StatisticsAccumulator::for_type(tensor.type);
  std::optional<L2Norm> norm;
  if (accumulator && with_norm) norm.emplace(*describe(tensor.type), tensor.shape, tensor.size);
  Hasher hasher;
  Buffer scratch;
  for (Bytes rest = tensor.elements_in_any_order(scratch), some; !rest.empty(); rest = rest.subspan(some.size())) {
    some = rest.first(std::min(rest.size(), kMeasuredAtOnce));
    if (accumulator) accumulator->add(some);
    if (norm) norm->add(some);
    if (with_hash) hasher.add(some);
  }
  return {{accumulator ? accumulator->result() : Statistics(), norm ? std::optional(norm->result()) : std::nullopt},
          hasher.result()};
}

MeasuredFields measured(const StridedTensor::Fields& fields, bool with_norm) {
  const StridedTensor tensor(fields);
  const auto [own, norm] = measure(tensor, with_norm, /*with_hash=*/false).taken;
  return {static_cast<int>(tensor.type),
          tensor.shape,
          {own.nans, own.negative_infinities, own.positive_infinities},
          own.min,
          own.max,
          own.mean,
          norm};
}

// Of some bytes from all over a range. It sees a change to most of it, at no cost.
std::uint64_t sample_of(std::uint64_t address, std::uint64_t size) {
  constexpr std::uint64_t kPlaces = 32, kEach = 8;
  const Bytes all(pointer_to<const std::byte>(address), size);
  if (size <= kPlaces * kEach) return hash_128(all).low;
  std::array<std::byte, kPlaces * kEach> sample{};
  for (std::uint64_t place = 0; place < kPlaces; ++place)
    std::ranges::copy(all.subspan((size - kEach) * place / (kPlaces - 1), kEach), &sample[place * kEach]);
  return hash_128(sample).low;
}

}  // namespace

CallRecording::CallRecording(const Options& options, std::optional<bool> wants_tensors,
                             std::vector<std::string> patterns)
    : Recording(options, std::make_shared<capture::ProcessMemory>()), patterns_(std::move(patterns)) {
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

std::uint32_t CallRecording::operator_of(const Declaration& declared, std::string_view type, bool in_place) {
  auto& operators = operators_[in_place ? 1 : 0];
  if (const auto known = operators.find(declared.name); known != operators.end()) return known->second;
  std::vector<std::string> layers;
  const std::string scope = declared.site[py::int_(0)].cast<std::string>() + '.';
  for (std::size_t end = scope.find('.'); end != scope.npos; end = scope.find('.', end + 1))
    layers.push_back(scope.substr(0, end));
  const std::size_t modules = layers.size();
  for (const std::string& pattern : patterns_) {
    const auto fits = [&](const std::string& name) { return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0; };
    if (fits(declared.name) || std::ranges::any_of(std::span(layers).first(modules), fits)) layers.push_back(pattern);
  }
  const executor::OperatorId op = subscriber_.declare(
      {.name = declared.name, .type = std::string(type), .original_names = std::move(layers), .in_place = in_place});
  return operators[declared.name] = static_cast<std::uint32_t>(op);
}

void CallRecording::launch(std::uint32_t op, Declaration& declared, const std::optional<CallOperands>& inputs,
                           const std::optional<CallOperands>& outputs) {
  taken_.clear();
  scratch_in_use_ = 0;
  const std::vector<executor::Tensor> read = tensors_of(inputs, &declared.call), written = tensors_of(outputs, nullptr);
  if (inputs && !written.empty() && element_count(written[0].shape) > 0U)
    declared.call.tokens = std::exchange(tokens_, {});
  const executor::Launch launch{
      .inputs = read, .outputs = written, .task = executor::TaskKey{0, declared.task}, .call = &declared.call};
  if (inputs) subscriber_.begin_op(executor::OperatorId{op}, launch);
  if (outputs) subscriber_.end_op(executor::OperatorId{op}, launch);
}

std::vector<executor::Tensor> CallRecording::tensors_of(const std::optional<CallOperands>& operands, const Call* call) {
  std::vector<executor::Tensor> tensors;
  tensors.reserve(operands ? operands->size() : 0);
  for (std::uint32_t i = 0; operands && i < operands->size(); ++i) {
    // A reader holds the hash against that of its neighbour; and across runs, integers must have equal ones.
    const bool hash_is_compared = call == nullptr || call->reads_whole(i);
    if (const auto* fields = std::get_if<StridedTensor::Fields>(&(*operands)[i])) {
      const StridedTensor tensor(*fields);
      const bool has_hash = settings_.store == capture::Store::pack;
      tensors.push_back(with_elements(
          tensor,
          !takes_statistics() || (has_hash && (hash_is_compared || analysis::rounding_unit(tensor.type) == 0))));
    } else if (const auto* weight = std::get_if<WeightFields>(&(*operands)[i])) {
      tensors.push_back(as_weight(*weight));
    } else {
      tensors.push_back(with_statistics(std::get<MeasuredFields>((*operands)[i])));
    }
  }
  return tensors;
}

executor::Tensor CallRecording::with_elements(const StridedTensor& tensor, bool order_counts) {
  if (scratch_in_use_ == scratch_.size()) scratch_.emplace_back();
  Buffer& scratch = scratch_[scratch_in_use_];
  const Bytes bytes = order_counts ? tensor.elements(scratch) : tensor.elements_in_any_order(scratch);
  scratch_in_use_ += bytes.data() == scratch.data() ? 1 : 0;
  return {.data_type = tensor.type,
          .shape = tensor.shape,
          .address = address_of(bytes.data() == nullptr ? static_cast<const void*>(this) : bytes.data()),
          .location = executor::Location::host,
          .size = bytes.size(),
          .original_shape = tensor.shape,
          .recorded_address = 0,
          .is_trusted = true};
}

executor::Tensor CallRecording::as_weight(const WeightFields& fields) {
  const StridedTensor tensor(fields.second);
  executor::Tensor described = with_elements(tensor, /*order_counts=*/false);
  described.weight = fields.first;
  if (tensor.is_permuted()) described.strides = std::get<2>(fields.second);
  return described;
}

executor::Tensor CallRecording::with_statistics(const MeasuredFields& fields) {
  const auto& [type, shape, counts, min, max, mean, norm] = fields;
  const capture::TakenStatistics& taken = taken_.emplace_back(
      capture::TakenStatistics{{element_count(shape).value(), counts[0], counts[1], counts[2], min, max, mean}, norm});
  return {.data_type = static_cast<DataType>(type),
          .shape = shape,
          .address = address_of(&taken),
          .recorded_address = 0,
          .taken = &taken};
}

void bind_call_recording(py::module_& module) {
  module.def("measured", measured, WithoutGil());
  module.def("sample_of", sample_of);
  module.def("torch_types", [] {
    std::map<std::string_view, int> numbers;
    for (const auto& row : store::kTorchTypeRows) {
      if (!row.is_coded) numbers[row.label] = static_cast<int>(row.data_type);
    }
    return numbers;
  });

  py::class_<capture::Weight>(module, "Weight")
      .def(py::init([](const StridedTensor::Fields& fields, bool with_norm, bool is_left_out) {
        const py::gil_scoped_release without_gil;
        capture::Weight weight = measure(StridedTensor(fields), with_norm, /*with_hash=*/true);
        weight.is_left_out = is_left_out;
        return weight;
      }))
      .def_readonly("is_stored", &capture::Weight::is_stored)
      .def(
          "is_of",
          [](const capture::Weight& weight, const StridedTensor::Fields& fields) {
            Buffer scratch;
            return hash_128(StridedTensor(fields).elements_in_any_order(scratch)) == weight.hash;
          },
          WithoutGil());
  py::class_<CallRecording, Recording>(module, "CallRecording")
      .def(py::init<const Recording::Options&, std::optional<bool>, std::vector<std::string>>())
      .def("takes_statistics", &CallRecording::takes_statistics)
      .def("takes_weights", &CallRecording::takes_weights)
      .def("wants_norms", &CallRecording::wants_norms)
      .def("selects_step", &CallRecording::selects_step)
      .def("failures", &CallRecording::failures)
      .def("flush", &CallRecording::flush, WithoutGil())
      .def("operator_of", &CallRecording::operator_of)
      .def("note_tokens", &CallRecording::note_tokens)
      .def("launch", &CallRecording::launch, WithoutGil());
}

}  // namespace datadump::python
