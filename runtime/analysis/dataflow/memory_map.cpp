#include "runtime/analysis/dataflow/memory_map.hpp"

namespace datadump::analysis {

void MemoryMap::write(const Operand& output) {
  const std::uint64_t address = output.tensor->address;
  if (address == 0 || output.tensor->size == 0) return;
  auto at = by_address_.lower_bound(address);
  if (at != by_address_.begin() && address - std::prev(at)->first < std::prev(at)->second.tensor->size) --at;
  while (at != by_address_.end() && (at->first < address || at->first - address < output.tensor->size))
    at = by_address_.erase(at);
  by_address_.emplace_hint(at, address, output);
}

Operand MemoryMap::holder_of(const store::Tensor& input) const {
  const auto after = by_address_.upper_bound(input.address);
  if (after == by_address_.begin()) return {};
  const Operand& holder = std::prev(after)->second;
  const store::Tensor& output = *holder.tensor;
  const bool holds = input.size <= output.size && input.address - output.address <= output.size - input.size;
  return holds && output.data_type == input.data_type ? holder : Operand();
}

}  // namespace datadump::analysis
