#pragma once

#include <vector>

#include "tools/simulator/plan/plan.hpp"

namespace datadump::plan {

// A task's launch struct, with the lists that it points at.
struct Arguments {
  Arguments(Plan& plan, Task& task) : inputs(views(plan, task.inputs)), outputs(views(plan, task.outputs)) {
    const Bytes tiling = task.tiling ? plan.tensors[*task.tiling].array.data : Bytes();
    launch = {.block_count = task.blocks,
              .input_count = static_cast<std::uint32_t>(inputs.size()),
              .output_count = static_cast<std::uint32_t>(outputs.size()),
              .inputs = inputs.data(),
              .outputs = outputs.data(),
              .workspace = task.workspace.data(),
              .workspace_size = task.workspace.size(),
              .tiling_data = tiling.data(),
              .tiling_size = tiling.size(),
              .core_type = task.core,
              .sub_block_count = task.sub_blocks};
  }

  static std::vector<kernel::Tensor> views(Plan& plan, const std::vector<std::size_t>& indexes) {
    std::vector<kernel::Tensor> list;
    for (const std::size_t index : indexes) {
      auto& [data_type, shape, data] = plan.tensors[index].array;
      list.push_back({data.data(), data.size(), shape.data(), static_cast<std::uint32_t>(shape.size()), data_type});
    }
    return list;
  }

  std::vector<kernel::Tensor> inputs;
  std::vector<kernel::Tensor> outputs;
  kernel::Launch launch;
};

}  // namespace datadump::plan
