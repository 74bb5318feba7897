#include "runtime/executor/writer.hpp"

#include <algorithm>

namespace datadump::executor {

std::optional<capture::Tensor> to_capture(const Tensor& tensor, Position position) {
  const bool described_at_run_time = tensor.address_type == info::AddressType::notiling;
  const auto size = tensor.size ? tensor.size : byte_size(tensor.data_type, tensor.shape);
  if ((!size && !described_at_run_time) || (tensor.address == 0 && element_count(tensor.shape) != 0))
    return std::nullopt;
  return capture::Tensor{.side = position.side,
                         .index = position.index,
                         .data_type = tensor.data_type,
                         .format = tensor.format,
                         .address_type = tensor.address_type,
                         .address = tensor.address,
                         .size = tensor.address == 0 ? 0 : size.value_or(0),
                         .shape = tensor.shape,
                         .original_shape = tensor.original_shape,
                         .location = tensor.location,
                         .copy = tensor.is_trusted ? pointer_to<const std::byte>(tensor.address) : nullptr,
                         .sub_format = tensor.sub_format,
                         .arg_index = tensor.argument.value_or(0),
                         .original_op = tensor.original_op,
                         .recorded_address = tensor.recorded_address,
                         .taken = tensor.taken,
                         .weight = tensor.weight,
                         .strides = tensor.strides};
}

Result<std::vector<capture::Tensor>> tensors_of(const Launch& launch, const Wanted& wanted, const Slice* slice) {
  std::vector<capture::Tensor> taken;
  for (const Side side : {Side::input, Side::output}) {
    const bool input = side == Side::input;
    if (!(input ? wanted.inputs : wanted.outputs)) continue;
    const auto tensors = input ? launch.inputs : launch.outputs;
    const auto* regions = slice == nullptr ? nullptr : input ? &slice->inputs : &slice->outputs;
    if (regions != nullptr && regions->size() != tensors.size()) {
      return failure(Status::invalid_param, "context {} has {} regions for {} {}s", slice->context_id, regions->size(),
                     tensors.size(), name(side));
    }
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (std::ranges::count(wanted.except, Position{side, i}) > 0) continue;
      Tensor tensor = tensors[i];
      if (regions != nullptr) {
        tensor.address = (*regions)[i].address;
        tensor.size = (*regions)[i].size;
        tensor.location = (*regions)[i].location;
      }
      if (auto present = to_capture(tensor, {side, i})) taken.push_back(std::move(*present));
    }
  }
  return taken;
}

std::optional<std::string> Writer::write(capture::Op op, TaskKey task) {
  const std::string_view name = op.name;
  return path_or_fail(name, capturer_.capture(std::move(op), task));
}

std::optional<std::string> Writer::write_at_once(capture::Op op, TaskKey task) {
  flush();
  const std::string_view name = op.name;
  auto path = path_or_fail(name, capture::capture(std::move(op), task, environment()));
  const std::lock_guard lock(mutex_);
  tally_.files += path ? 1 : 0;
  return path;
}

void Writer::flush() {
  if (const Outcome flushed = capturer_.flush(); !flushed) fail("all", flushed.reason());
}

std::optional<std::string> Writer::path_or_fail(std::string_view what, Result<std::optional<std::string>> path) {
  if (path) return std::move(*path);
  fail(what, path.error().reason());
  return std::nullopt;
}

void Writer::fail(std::string_view what, std::string_view reason) noexcept {
  try {
    std::unique_lock lock(mutex_);
    if (++tally_.failures > kMaxReasons) return;
    const std::string message = tally_.reasons.emplace_back(fmt::format("cannot dump {}: {}", what, reason));
    lock.unlock();
    environment().log(Severity::error, message);
  } catch (...) {
    // There is no memory for the reason, or the log threw. The failure has been counted.
  }
}

void Writer::lose(const capture::Destination& destination, std::string_view what, std::string_view reason) noexcept {
  fail(what, reason);
  try {
    capturer_.give_up(destination, failure(Status::internal_error, "{}: {}", what, reason));
  } catch (...) {
    // There is no memory, or the clock or the file system threw. The failure has been counted.
  }
}

Tally Writer::tally() const {
  const std::uint64_t files = capturer_.files();
  const std::lock_guard lock(mutex_);
  return {tally_.files + files, tally_.failures, tally_.reasons};
}

}  // namespace datadump::executor
