#include "runtime/kernel/replay/gate.hpp"

#include "runtime/format/tdump_window.hpp"
#include "runtime/kernel/replay/recorded_task.hpp"
#include "runtime/support/text.hpp"

namespace datadump::replay {
namespace {

constexpr std::string_view kTaskArgument = "Model.replayTask:";
constexpr std::string_view kPathArgument = "Model.replayPath:";

Outcome check_fit(const tdump::Description& recorded, std::size_t operand_size) {
  if (Outcome inside = tdump::check_inside(recorded.head.window); !inside) return inside;
  if (tdump::reach(recorded.head.window, recorded.bits).value_or(UINT64_MAX) <= operand_size) return {};
  return failure(Status::invalid_param, "its view is out of range of the operand's {} bytes", operand_size);
}

}  // namespace

Result<Gate> Gate::from_arguments(std::span<const std::string> arguments) {
  std::optional<std::string_view> task;
  std::string_view directory;
  for (std::string_view argument : arguments) {
    if (consume_prefix(argument, kTaskArgument)) {
      task = argument;
    } else if (consume_prefix(argument, kPathArgument)) {
      directory = argument;
    }
  }
  if (!task) return Gate();
  const auto key = tdump::TaskKey::parse(*task);
  if (!key) return key.error();
  if (directory.empty()) return failure(Status::invalid_param, "{} needs {} too", kTaskArgument, kPathArgument);
  return Gate(*key, directory);
}

Result<Gate::Verdict> Gate::admit(const tdump::TaskKey& task, std::span<const std::span<std::byte>> inputs) {
  if (!is_on()) return Verdict::run;
  if (task != task_ || admitted_->test_and_set()) return Verdict::skip;

  const auto views = read_operands(directory_, task, /*are_outputs=*/false, inputs.size());
  if (!views) return views.error();
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const tdump::File& view = (*views)[index];
    if (const Outcome fits = check_fit(view.description, inputs[index].size()); !fits) {
      return fits.in(fmt::format("input {}: {}", index, view.path.native()));
    }
  }
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const auto& [path, description, payload] = (*views)[index];
    tdump::scatter(description.head.window, description.bits, payload, inputs[index]);
  }
  return Verdict::run;
}

}  // namespace datadump::replay
