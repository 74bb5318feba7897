#include "runtime/capture/dumper.hpp"

#include <array>

#include "runtime/capture/tlv_ops.hpp"

namespace datadump::capture {
namespace {

constexpr std::string_view kRefused = "dump info refused";

// No protobuf starts with a zero byte, as there is no field 0. The TLV's reader says what is wrong with a blob that
// has no first byte.
bool starts_like_protobuf(const Memory& memory, std::uint64_t address, std::uint32_t size) {
  std::array<std::byte, 1> first{};
  return size > 0 && memory.read(address, first) && first[0] != std::byte{0};
}

// What the switch word asks for now. Nothing means no dump.
Result<std::optional<mapping::Content>> switched_content(const mapping::OpMappingInfo& message, const Memory& memory,
                                                         const std::function<bool()>& overflowed) {
  std::array<std::byte, sizeof(mapping::wire::SwitchWord)> bytes{};
  if (Outcome read = memory.read(message.dump_switch_addr.value_or(0), bytes); !read) return read.in("the switch word");
  const mapping::SwitchWord word = *mapping::SwitchWord::load(bytes);  // any bits are one
  if (word == mapping::SwitchWord() || (word.only_on_overflow && !overflowed())) return {std::nullopt};
  return {word.tensors ? mapping::Content::tensor : word.statistics ? mapping::Content::stats : message.dump_data};
}

}  // namespace

Outcome Dumper::apply(std::uint64_t address, std::uint32_t size, const Delivery& delivery) {
  if (!capturer_.refusal()) return capturer_.refusal().in(kRefused);
  return starts_like_protobuf(*environment_.memory, address, size) ? apply_mapping(address, size, delivery)
                                                                   : apply_tlv(address, size, delivery);
}

Outcome Dumper::apply_tlv(std::uint64_t address, std::uint32_t size, const Delivery& delivery) {
  auto ops = TlvOps::read(*environment_.memory, address, size, delivery.nano_bases);
  if (!ops) return ops.error().in(kRefused);

  const std::uint32_t model_id = (*ops)->model().model_id();
  if ((*ops)->model().action() == info::Action::unload) {
    registry_.unload(model_id);
    return capturer_.flush();
  }
  if (const std::size_t taken = registry_.load(model_id, std::move(*ops), TlvOps::kLoadPolicy); taken > 0) {
    environment_.log(Severity::warning,
                     fmt::format("model {} takes over {} of the tasks that other models registered", model_id, taken));
  }
  return {};
}

Outcome Dumper::apply_mapping(std::uint64_t address, std::uint32_t size, const Delivery& delivery) {
  auto message = read_mapping(*environment_.memory, address, size);
  if (!message) return message.error().in(kRefused);

  const std::optional<std::uint32_t> model_id = message->model_id;
  const auto action = static_cast<info::Action>(message->flag);
  if (!is_known(action))
    return failure(Status::datadump_parse_failed, "flag {} neither loads nor unloads", message->flag).in(kRefused);
  if (action == info::Action::unload) {
    registry_.erase(listed_keys(*message, delivery.carrier), model_id);
    return capturer_.flush();
  }
  auto ops = MappingOps::make(std::move(*message), MappingOps::Use::load, delivery, environment_.log);
  if (!ops) return ops.error().in(kRefused);
  registry_.load(model_id, std::move(*ops), MappingOps::kLoadPolicy);
  has_loaded_mapping_ = true;
  return {};
}

Outcome Dumper::dump(TaskKey key, TaskKey named_as) {
  const Registry::Lookup found = registry_.find(key);
  if (found.size() == 0 && !has_loaded_mapping_) {
    return failure(Status::datadump_op_not_found, "no operator is loaded for task {} of stream {}", key.task,
                   key.stream);
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (Outcome written = write(found.op(i), named_as); !written) return written;
  }
  return {};
}

Outcome Dumper::dump_once(std::uint64_t address, std::uint64_t size, const Delivery& delivery,
                          const std::function<bool()>& overflowed) {
  auto message = read_mapping(*environment_.memory, address, size);
  if (!message) return message.error().in(kRefused);

  const bool switched = message->dump_switch_addr.value_or(0) != 0;
  if (switched) {
    const auto content = switched_content(*message, *environment_.memory, overflowed);
    if (!content) return content.error();
    const std::optional<mapping::Content> wanted = *content;
    if (!wanted) return {};
    message->dump_data = *wanted;
  }
  const auto use = switched ? MappingOps::Use::switched : MappingOps::Use::direct;
  const auto ops = MappingOps::make(std::move(*message), use, delivery, environment_.log);
  if (!ops) return ops.error().in(kRefused);
  for (std::size_t i = 0; i < (*ops)->size(); ++i) {
    if (Outcome written = write((*ops)->op(i), (*ops)->key(i)); !written) return written;
  }
  return {};
}

Outcome Dumper::write(Op op, TaskKey key) {
  const std::string_view name = op.name;
  const auto written = capturer_.capture(std::move(op), key);
  if (written) return {};
  return written.error().in(fmt::format("cannot dump {} (task {} of stream {})", name, key.task, key.stream));
}

}  // namespace datadump::capture
