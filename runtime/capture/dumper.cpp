#include "runtime/capture/dumper.hpp"

#include "runtime/capture/tlv_ops.hpp"

namespace datadump::capture {

Outcome Dumper::apply(std::uint64_t address, std::uint32_t size, const std::optional<NanoBases>& bases) {
  auto ops = TlvOps::read(*environment_.memory, address, size, bases);
  if (!ops) return ops.error().in("dump info refused");

  const std::uint32_t model_id = (*ops)->model().model_id();
  if ((*ops)->model().action() == info::Action::unload) {
    registry_.unload(model_id);
  } else if (const std::size_t taken = registry_.load(model_id, std::move(*ops), TlvOps::kLoadPolicy); taken > 0) {
    environment_.log(Severity::warning,
                     fmt::format("model {} takes over {} of the tasks that other models registered", model_id, taken));
  }
  return {};
}

Outcome Dumper::dump(TaskKey key) {
  const Registry::Lookup found = registry_.find(key);
  if (found.size() == 0) {
    return failure(Status::datadump_op_not_found, "no operator is loaded for task {} of stream {}", key.task,
                   key.stream);
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    Op op = found.op(i);
    const std::string_view name = op.name;
    if (const auto written = capture(std::move(op), key, environment_); !written) {
      return written.error().in(fmt::format("cannot dump {} (task {} of stream {})", name, key.task, key.stream));
    }
  }
  return {};
}

}  // namespace datadump::capture
