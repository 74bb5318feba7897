// An executor for PyTorch's operators. Its tensors are in this process's memory, or have only their statistics here.
#pragma once

#include <deque>
#include <variant>

#include "tools/python/native/calls.hpp"
#include "tools/python/native/recording.hpp"

namespace datadump::python {

// The number of its DataType and its shape; the counts of NaN, -Inf and +Inf; the least, the largest, the mean and
// the L2 norm.
using MeasuredFields = std::tuple<int, Shape, std::array<std::uint64_t, 3>, std::optional<Number>,
                                  std::optional<Number>, std::optional<double>, std::optional<double>>;
// Its address is not used once the weight is stored.
using WeightFields = std::pair<capture::Weight*, StridedTensor::Fields>;
using CallOperands = std::vector<std::variant<StridedTensor::Fields, MeasuredFields, WeightFields>>;

class CallRecording final : public Recording {
 public:
  // `wants_tensors`, if given, takes the place of the configuration's dump_data. A layer of the configuration that is
  // among `patterns` may have wildcards.
  CallRecording(const Options& options, std::optional<bool> wants_tensors, std::vector<std::string> patterns);

  // Whether statistics will do in place of a tensor.
  [[nodiscard]] bool takes_statistics() const { return is_of_statistics() && !settings_.dump_on_nonfinite; }
  // Whether a Weight will.
  [[nodiscard]] bool takes_weights() const { return takes_statistics() || settings_.store == capture::Store::pack; }
  [[nodiscard]] bool wants_norms() const { return config_.statistics.contains(Statistic::l2_norm); }
  [[nodiscard]] bool selects_step(std::uint64_t step) const {
    return config_.graph_operators && config_.steps.passes(step);
  }
  [[nodiscard]] std::uint64_t failures() const { return subscriber_.failures(); }
  void flush() const { subscriber_.flush(); }

  // The operator of that name. A layer of the configuration selects it by the name, or by a module that it is in.
  std::uint32_t operator_of(const Declaration& declared, std::string_view type, bool in_place);
  // For the next dump to tell.
  void note_tokens(std::string_view rows) { tokens_.append(tokens_.empty() ? "" : ";").append(rows); }

  // With inputs the operator begins, and with outputs it ends. One that works in place is launched once for each.
  // It needs no GIL.
  void launch(std::uint32_t op, Declaration& declared, const std::optional<CallOperands>& inputs,
              const std::optional<CallOperands>& outputs);

 private:
  [[nodiscard]] bool is_of_statistics() const { return config_.content == capture::Content::statistics; }
  // `call` is null for outputs.
  std::vector<executor::Tensor> tensors_of(const std::optional<CallOperands>& operands, const Call* call);
  executor::Tensor with_elements(const StridedTensor& tensor, bool order_counts);
  executor::Tensor with_statistics(const MeasuredFields& fields);
  executor::Tensor as_weight(const WeightFields& fields);

  const std::vector<std::string> patterns_;
  std::array<std::unordered_map<std::string, std::uint32_t>, 2> operators_;  // by whether they work in place, and name
  std::string tokens_;
  std::deque<capture::TakenStatistics> taken_;
  std::deque<Buffer> scratch_;  // kept from launch to launch, since fresh memory costs more than the copy into it
  std::size_t scratch_in_use_ = 0;
};

}  // namespace datadump::python
