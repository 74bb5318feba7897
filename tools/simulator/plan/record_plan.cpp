#include "tools/simulator/plan/record_plan.hpp"

#include <unistd.h>

#include "runtime/kernel/replay/tdump_writer.hpp"
#include "tools/simulator/plan/task_arguments.hpp"

namespace datadump::plan {
namespace {

Outcome record_task(Plan& plan, const tdump::TaskKey& key, softdev::Runtime& runtime, RunSummary& summary) {
  Task& task = plan.tasks[key.operation];
  const Arguments arguments(plan, task);
  const auto record = [&](bool are_outputs) {
    if (!task.dump || plan.mode == (are_outputs ? info::DumpMode::input : info::DumpMode::output)) return Outcome();
    const auto& tensors = are_outputs ? arguments.outputs : arguments.inputs;
    summary.files += tensors.size();
    return replay::write_operands(summary.directory, key, are_outputs, tensors,
                                  are_outputs ? task.outputs : task.inputs);
  };
  if (Outcome written = record(/*are_outputs=*/false); !written) return written;
  const softdev::TaskId id{task.stream, static_cast<std::uint16_t>(key.operation)};
  if (Outcome launched = runtime.launch(id, task.kernel, arguments.launch, /*dump=*/false); !launched) return launched;
  if (const auto failed = runtime.synchronize(task.stream).failure) {
    return failure(Status::kernel_failed, "its kernel {}", kernel::explain_result(failed->result));
  }
  return record(/*are_outputs=*/true);
}

}  // namespace

Result<RunSummary> record_plan(Plan& plan, const std::string& dump_path, softdev::Runtime& runtime) {
  if (plan.data != info::DumpData::tensor) return Outcome(Status::invalid_param, "a .tdump cannot hold statistics");
  RunSummary summary{std::filesystem::path(dump_path) / fmt::format("dump_tensor_{}/device_0", ::getpid())};
  for (std::uint64_t step = 0; step < plan.steps; ++step) {
    plan.load_step(step);
    for (std::uint32_t id = 0; id < plan.tasks.size(); ++id) {
      const Outcome recorded = record_task(plan, {step, 0, id}, runtime, summary);
      if (!recorded) return recorded.in(fmt::format("step {}: tasks[{}] ({})", step, id, plan.tasks[id].name));
    }
  }
  return summary;
}

}  // namespace datadump::plan
