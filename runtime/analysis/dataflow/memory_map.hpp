#pragma once

#include <cstdint>
#include <map>

#include "runtime/analysis/dataflow/dataflow.hpp"

namespace datadump::analysis {

// The output that was last written to each range of device memory.
class MemoryMap {
 public:
  // Forgets every output that this one overlaps.
  void write(const Operand& output);

  // The output whose bytes hold all of those of `input`, or none. One of another type is an earlier use of the same
  // memory, and not the producer.
  [[nodiscard]] Operand holder_of(const store::Tensor& input) const;

 private:
  std::map<std::uint64_t, Operand> by_address_;
};

}  // namespace datadump::analysis
