// A user's own tasks for the software device. docs/plans.md describes the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runtime/kernel/kernel_library.hpp"
#include "runtime/tensor/npy.hpp"
#include "schema/dump_info.hpp"

namespace datadump::plan {

struct Tensor {
  Array array;  // kernels read and write its data
  Format format = Format::nd;
  std::vector<Buffer> data_by_step;  // empty unless it has a file for each step
};

struct Task {
  std::string name;
  std::string type;
  kernel::Function* kernel = nullptr;  // null to dump the tensors as they are
  std::vector<std::size_t> inputs;     // indexes into Plan::tensors
  std::vector<std::size_t> outputs;
  std::optional<std::size_t> tiling;
  Buffer workspace;
  std::uint16_t stream = 0;
  std::uint16_t blocks = 1;
  std::uint16_t sub_blocks = 1;
  kernel::CoreType core = kernel::CoreType::vector;
  bool dump = true;

  // Only the subscriber is told these.
  std::string kernel_name;
  std::vector<std::string> fused;
  std::uint32_t tiling_key = 0;
  bool collective = false;
};

struct Plan {
  std::string model_name = "model";
  std::uint32_t model_id = 0;
  std::uint64_t steps = 1;
  info::DumpMode mode = info::DumpMode::all;
  info::DumpData data = info::DumpData::tensor;
  std::filesystem::path library;  // empty if there is none
  std::vector<Tensor> tensors;
  std::vector<Task> tasks;  // a task's id is its index

  // Fills the tensors that have a file for each step.
  void load_step(std::uint64_t step);
};

// Also reads the arrays and finds the kernels, so a plan that is returned can run. A failure names the item.
Result<Plan> read_plan(const std::filesystem::path& path);

}  // namespace datadump::plan
