#include "runtime/commands/live_check.hpp"

#include <algorithm>
#include <limits>

#include "runtime/analysis/blame/order.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {

LiveCheck::LiveCheck(store::Place place, CompareOptions options)
    : place_(std::make_shared<const store::Place>(std::move(place))),
      label_(std::make_shared<const std::string>("memory")),
      check_(run_, "the CPU", std::move(options)) {}

void LiveCheck::begin(std::string name, std::string type, std::uint32_t task, Call call) {
  const auto number = static_cast<std::uint32_t>(dumps_.size());
  store::Dump& dump = *dumps_.emplace_back(std::make_shared<store::Dump>(store::Dump{.file = label_,
                                                                                     .place = place_.get(),
                                                                                     .op_type = std::move(type),
                                                                                     .op_name = std::move(name),
                                                                                     .task_id = task,
                                                                                     .position = number}));
  dump.set_call(std::move(call));
  score_ = 0;
}

store::Tensor& LiveCheck::add_tensor(store::Role role, std::uint32_t index, DataType type, Shape shape, Bytes values) {
  store::Tensor& tensor = dumps_.back()->tensors.emplace_back(store::Tensor{
      .role = role, .index = index, .data_type = type, .geometry = {.shape = std::move(shape)}, .size = values.size()});
  if (auto accumulator = StatisticsAccumulator::for_type(type)) {
    accumulator->add(values);
    tensor.statistics = accumulator->result();
  }
  return tensor;
}

void LiveCheck::add_input(std::uint32_t index, DataType type, Shape shape, Bytes values) {
  store::Tensor& input = add_tensor(store::Role::input, index, type, std::move(shape), values);
  if (dumps_.back()->call->reads_whole(index)) input.hash = hash_128(values);
}

void LiveCheck::add_output(std::uint32_t index, Array values) {
  store::Tensor& output = add_tensor(store::Role::output, index, values.data_type, values.shape, values.data);
  output.hash = hash_128(values.data);
  output.storage = {.file = label_, .memory = std::make_shared<const Buffer>(std::move(values.data))};
}

void LiveCheck::connect() {
  if (check_.operators().size() < dumps_.size()) check_.add(*dumps_.back(), edges_.visit(*dumps_.back()));
}

double LiveCheck::measure(std::vector<Reference> references) {
  connect();
  const store::Dump& dump = *dumps_.back();
  std::vector<const store::Tensor*> reads;
  for (const store::Tensor& input : tensors_of(dump, store::Role::input)) reads.push_back(&input);
  std::vector<Expected> outputs;
  for (Reference& each : references) {
    if (const store::Tensor* output = dump.find(store::Role::output, each.output))
      outputs.push_back(
          {output, {dump.op_name, each.output}, std::move(each.values), std::move(each.noise), std::move(each.own)});
  }
  return score_ = check_.measure(current(), reads, std::move(outputs), /*computes_floats=*/false);
}

void LiveCheck::skip(std::string reason) {
  connect();
  check_.skip(current(), std::move(reason));
}

bool LiveCheck::end() {
  connect();
  // An earlier operator with as high a score, or with one that is clear beside any, always comes first.
  const bool may_be_culprit =
      score_ > std::max(1.0, highest_) && !is_clear_score(highest_, std::numeric_limits<double>::infinity());
  if (may_be_culprit) check_.keep_pattern(current());
  highest_ = std::max(highest_, score_);
  for (store::Tensor& tensor : dumps_.back()->tensors) tensor.storage = {};
  return may_be_culprit;
}

Result<Comparison> LiveCheck::finish(const std::vector<std::string>& notes, const std::string& unseen) {
  Comparison comparison = check_.finish(notes, unseen.empty() ? std::vector<std::string>() : std::vector{unseen});
  if (comparison.rows.empty() && unseen.empty())
    return Outcome(Status::invalid_param, "no operator ran, so there is nothing to check");
  comparison.coverage->unseen = unseen;
  comparison.keep_alive.push_back(place_);
  std::ranges::copy(dumps_, std::back_inserter(comparison.keep_alive));
  return comparison;
}

}  // namespace datadump::analysis
