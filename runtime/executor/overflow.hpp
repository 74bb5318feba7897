// Finding an overflow without the hardware's help, and the record that says which task it was.
#pragma once

#include <span>
#include <vector>

#include "runtime/executor/writer.hpp"

namespace datadump::executor {

// Whether an output among `tensors` has an Inf or a NaN. Bytes beyond its shape are not looked at.
// Unlike the hardware's flag, this misses saturation, and finds values that were only passed on.
Result<bool> has_overflowed(std::span<const capture::Tensor> tensors, const capture::Memory& memory);

// Writes the Opdebug.Node_OpDebug file for the task that `culprit` was dumped from.
void write_overflow_record(const capture::Op& culprit, TaskKey task, std::uint32_t model_id, Writer& writer);

// The inputs of an operator that works in place, from before it ran. Only afterwards is it known if they are needed.
class SavedInputs {
 public:
  // Leaves out what it cannot read.
  void save(std::span<const capture::Tensor> inputs, const capture::Memory& memory);
  // Points the inputs that were saved at their copies.
  void substitute(std::span<capture::Tensor> tensors) const;

 private:
  struct Copy {
    std::uint64_t given_address;  // tells the slices of one input apart
    capture::Tensor resolved;
    Buffer bytes;
  };

  std::vector<Copy> copies_;
};

}  // namespace datadump::executor
