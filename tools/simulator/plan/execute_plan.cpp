#include "tools/simulator/plan/execute_plan.hpp"

#include <algorithm>

#include "runtime/executor/unused_directory.hpp"
#include "tools/simulator/plan/task_arguments.hpp"

namespace datadump::plan {
namespace {

// A task, as the device and the subscriber each take it.
struct Node {
  Node(Plan& plan, Task& its_task) : task(its_task), arguments(plan, its_task) {
    for (const auto& [indexes, tensors] : {std::pair(&task.inputs, &inputs), std::pair(&task.outputs, &outputs)}) {
      for (const std::size_t index : *indexes) {
        const Tensor& tensor = plan.tensors[index];
        tensors->push_back({.data_type = tensor.array.data_type,
                            .shape = tensor.array.shape,
                            .address = address_of(tensor.array.data.data()),
                            .format = tensor.format,
                            .original_shape = tensor.array.shape,
                            .argument = static_cast<std::uint32_t>(words.size())});
        words.push_back(tensors->back().address);
      }
    }
    if (!task.workspace.empty()) workspaces.push_back({address_of(task.workspace.data()), task.workspace.size()});
    words.push_back(address_of(arguments.launch.workspace));
    words.push_back(address_of(arguments.launch.tiling_data));
  }

  [[nodiscard]] executor::Operator describe() const {
    return {.name = task.name,
            .type = task.type,
            .original_names = task.fused,
            .role = task.collective ? executor::Role::collective : executor::Role::compute,
            .in_place = std::ranges::find_first_of(task.inputs, task.outputs) != task.inputs.end(),
            .outputs = outputs,
            .kernel_name = task.kernel_name,
            .kernel_directory = {}};
  }

  [[nodiscard]] executor::Launch launch(std::uint16_t task_id) const {
    return {.inputs = inputs,
            .outputs = outputs,
            .task = executor::TaskKey{task.stream, task_id},
            .workspaces = workspaces,
            .block_dim = task.blocks,
            .tiling_key = task.tiling_key,
            .tiling_data = {static_cast<const std::byte*>(arguments.launch.tiling_data), arguments.launch.tiling_size},
            .arguments = std::as_bytes(std::span(words))};
  }

  const Task& task;
  Arguments arguments;
  std::vector<executor::Tensor> inputs;
  std::vector<executor::Tensor> outputs;
  std::vector<executor::Region> workspaces;
  std::vector<std::uint64_t> words;  // the addresses, in the order in which an AI Core kernel gets them
  executor::OperatorId id{};
};

Outcome run_node(const Node& node, std::uint16_t task_id, executor::Subscriber& subscriber, softdev::Runtime& runtime,
                 Execution& execution) {
  const executor::Launch launch = node.launch(task_id);
  subscriber.begin_op(node.id, launch);
  Outcome launched =
      runtime.launch({node.task.stream, task_id}, node.task.kernel, node.arguments.launch, /*dump=*/false);
  if (!launched) return launched;
  if (const auto failed = runtime.synchronize(node.task.stream).failure) {
    execution.exception_dump =
        subscriber.fault({*launch.task, failed->result, "the kernel's result", launch.arguments});
    return failure(Status::kernel_failed, "its kernel {}", kernel::explain_result(failed->result));
  }
  subscriber.end_op(node.id, launch);
  return {};
}

}  // namespace

Execution execute_plan(Plan& plan, executor::Config config, softdev::Runtime& runtime) {
  executor::Subscriber subscriber({.name = plan.model_name, .id = plan.model_id, .is_static = true});
  executor::wait_for_unused_directory(config.path, plan.model_name, 0);
  subscriber.configure(std::move(config));
  std::vector<Node> nodes;
  nodes.reserve(plan.tasks.size());
  for (Task& task : plan.tasks) {
    Node& node = nodes.emplace_back(plan, task);
    node.id = subscriber.declare(node.describe());
  }

  Execution execution;
  while (execution.steps < plan.steps && execution.outcome) {
    const std::uint64_t step = execution.steps++;
    plan.load_step(step);
    subscriber.begin_step();
    for (std::size_t id = 0; id < nodes.size() && execution.outcome; ++id) {
      const Outcome ran = run_node(nodes[id], static_cast<std::uint16_t>(id), subscriber, runtime, execution);
      if (!ran) execution.outcome = ran.in(fmt::format("step {}: tasks[{}] ({})", step, id, nodes[id].task.name));
    }
    subscriber.end_step();
  }
  execution.report = subscriber.finish();
  return execution;
}

}  // namespace datadump::plan
