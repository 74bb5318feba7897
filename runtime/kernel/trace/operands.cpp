#include "runtime/kernel/trace/operands.hpp"

#include <array>

namespace datadump::trace {
namespace {

Result<Range> raw_range(const RootInstance& instance, std::int64_t index) {
  if (static_cast<std::uint64_t>(index) >= instance.raw_tensors.size()) {
    return failure(Status::invalid_param, "there is no raw tensor {}", index);
  }
  const RawTensor& tensor = instance.raw_tensors[index];
  ddgen::Exact begin = ddgen::exact(instance.workspace.begin) + tensor.offset_or_index;
  if (tensor.location != Location::local) {
    if (tensor.offset_or_index >= instance.addresses.size()) {
      return failure(Status::invalid_param, "the address table has no entry {}", tensor.offset_or_index);
    }
    std::array<std::byte, sizeof(wire::AddressEntry)> entry{};
    ddgen::U64::store(entry.data(), instance.addresses[tensor.offset_or_index]);
    begin = AddressEntry::Codec::view(ddgen::Cursor::over(entry)).address();
  }
  if (begin + tensor.size > UINT64_MAX) {
    return failure(Status::invalid_param, "raw tensor {} ends beyond the last address", index);
  }
  return Range{static_cast<std::uint64_t>(begin), static_cast<std::uint64_t>(begin + tensor.size)};
}

}  // namespace

Result<std::int64_t> AttributeReader::number() {
  if (rest_.empty()) return Outcome(Status::invalid_param, "the attribute list ends too early");
  const auto [value, is_expression] = rest_.front();
  rest_ = rest_.subspan(1);
  if (!is_expression) return value;
  if (static_cast<std::uint64_t>(value) < expressions_.size()) return expressions_[value];
  return failure(Status::invalid_param, "the expression table has no entry {}", value);
}

Result<AttributeReader::View> AttributeReader::view(std::size_t rank) {
  const auto raw_tensor = number();
  if (!raw_tensor) return raw_tensor.error();
  View view{.raw_tensor = *raw_tensor, .offset = {}, .raw_shape = {}, .valid_shape = {}};
  // No event tells the declared shape, so the valid one replaces it.
  for (Extents* into : {&view.offset, &view.valid_shape, &view.raw_shape, &view.valid_shape}) {
    if (Outcome read = run(rank, *into); !read) return read;
  }
  return view;
}

Outcome AttributeReader::run(std::size_t rank, Extents& into) {
  into.clear();
  into.reserve(std::min(rank, rest_.size()));
  while (into.size() < rank) {
    const auto item = number();
    if (!item) return item.error();
    into.push_back(*item);
  }
  return {};
}

Result<Task> resolve(const RootInstance& instance, const Operation& operation) {
  Task task{.key = {instance.device_task, instance.dup, operation.index}, .root = instance.root};
  AttributeReader attributes(operation.attributes, instance.expressions);
  const auto leaf = attributes.number();
  if (!leaf) return leaf.error().in(title(task));
  task.leaf = *leaf;
  for (const Direction direction : {Direction::input, Direction::output}) {
    const auto& ranks = direction == Direction::input ? operation.input_ranks : operation.output_ranks;
    for (std::uint32_t index = 0; index < ranks.size(); ++index) {
      auto view = attributes.view(ranks[index]);
      const auto range = view ? raw_range(instance, view->raw_tensor) : view.error();
      if (!range) return range.error().in(fmt::format("{}, {} {}", title(task), name(direction), index));
      task.operands.push_back({direction, index, *range, std::move(view->offset), std::move(view->valid_shape),
                               std::move(view->raw_shape)});
    }
  }
  if (attributes.remaining() > 0) {
    return failure(Status::invalid_param, "{}: the attribute list is longer than its operands need", title(task));
  }
  return task;
}

}  // namespace datadump::trace
