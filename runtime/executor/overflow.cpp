#include "runtime/executor/overflow.hpp"

#include <algorithm>

#include "runtime/capture/resolve.hpp"
#include "runtime/format/overflow_record.hpp"
#include "runtime/tensor/non_finite.hpp"

namespace datadump::executor {

Result<bool> has_overflowed(std::span<const capture::Tensor> tensors, const capture::Memory& memory) {
  bool found = false;
  for (capture::Tensor tensor : tensors) {
    if (found || tensor.side != Side::output || !can_be_non_finite(tensor.data_type)) continue;
    const capture::Memory& source = capture::memory_at(tensor.location, memory);
    if (const Outcome resolved = resolve(tensor, source, std::nullopt); !resolved) return resolved.in(tensor.label());
    const std::uint64_t size = std::min(tensor.size, byte_size(tensor.data_type, tensor.shape).value_or(tensor.size));
    const Outcome read = source.read_pieces(tensor.address, size, [&](Bytes bytes) {
      found = found || has_non_finite(tensor.data_type, bytes);
      return Outcome();
    });
    if (!read) return read.in(tensor.label());
  }
  return found;
}

void write_overflow_record(const capture::Op& culprit, TaskKey task, std::uint32_t model_id, Writer& writer) {
  const info::TaskType type = culprit.slice ? info::TaskType::fftsplus : info::TaskType::aicore;
  const FftsSlice slice = culprit.slice.value_or(FftsSlice());
  const Buffer block = encode_overflow_record(
      overflow::Unit::cube_core, {.task = {model_id, task.stream, task.task, static_cast<std::uint64_t>(type)},
                                  .context_id = slice.context_id,
                                  .thread_id = slice.thread_id});
  const capture::Tensor output{.side = Side::output,
                               .data_type = DataType::uint8,
                               .address = address_of(block.data()),
                               .size = block.size(),
                               .shape = {std::ssize(block)},
                               .location = Location::host,
                               .original_op = {{.name = std::string(kOverflowOpName)}}};
  writer.write({.name = kOverflowOpName,
                .type = kOverflowOpType,
                .tensors = {output},
                .destination = culprit.destination,
                .slice = culprit.slice},
               task);
}

void SavedInputs::save(std::span<const capture::Tensor> inputs, const capture::Memory& memory) {
  for (const capture::Tensor& input : inputs) {
    Copy copy{input.address, input, {}};
    const capture::Memory& source = capture::memory_at(input.location, memory);
    const auto keep = [&](Bytes bytes) {
      copy.bytes.insert(copy.bytes.end(), bytes.begin(), bytes.end());
      return Outcome();
    };
    capture::Tensor& resolved = copy.resolved;
    if (resolve(resolved, source, std::nullopt) && source.read_pieces(resolved.address, resolved.size, keep)) {
      copies_.push_back(std::move(copy));
    }
  }
}

void SavedInputs::substitute(std::span<capture::Tensor> tensors) const {
  for (capture::Tensor& tensor : tensors) {
    const auto copy = std::ranges::find_if(copies_, [&](const Copy& each) {
      return tensor.side == Side::input && each.resolved.index == tensor.index && each.given_address == tensor.address;
    });
    if (copy == copies_.end()) continue;
    tensor = copy->resolved;
    tensor.copy = copy->bytes.data();
  }
}

}  // namespace datadump::executor
