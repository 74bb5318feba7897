// Runs one recorded task again, and judges what it computes by what it computed then.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runtime/analysis/measure/judgement.hpp"
#include "runtime/format/tdump_file.hpp"
#include "runtime/kernel/kernel_library.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::replay {

struct Output {
  store::Tensor recorded;
  Array array;                                    // zeros until a kernel has run
  std::optional<std::size_t> same_as_input = {};  // for a task that works in place
};

// All that a kernel needs, checked and in memory.
struct Restored {
  std::string name;
  std::string type;  // empty for a task of a .tdump directory
  std::vector<Array> inputs = {};
  std::vector<Output> outputs = {};
};

struct Wanted {
  std::optional<std::size_t> input_count = {};  // a recording cannot show that its last input is missing
  bool outputs = true;
};

// Both fail, naming the operand, if one is missing, recorded twice, short or out of range.
// Each view of a .tdump becomes a tensor of its own shape. An operator's tensors keep their stored layout.
Result<Restored> restore_task(const std::filesystem::path& directory, const tdump::TaskKey& task, const Wanted& wanted);
// `filter` must leave one run of one operator.
Result<Restored> restore_operator(const std::filesystem::path& path, const store::Filter& filter, const Wanted& wanted);

// Fills in the tensors of `launch`, and runs it. Returns a judgement for each output.
Result<std::vector<analysis::Judgement>> run_and_judge(Restored& task, kernel::Function& function,
                                                       kernel::Launch launch, kernel::Cores* cores,
                                                       const analysis::Criteria& criteria);

// Writes input.<i>.npy and output.<i>.npy.
Outcome save_arrays(const Restored& task, const std::filesystem::path& directory);

}  // namespace datadump::replay
