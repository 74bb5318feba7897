#include "runtime/analysis/dataflow/collectives.hpp"

#include <algorithm>
#include <array>

#include "runtime/support/text.hpp"

namespace datadump::analysis {

bool is_collective(std::string_view op_type) {
  constexpr std::array kLibraries{"hcom", "hccl", "nccl", "c10d"};
  constexpr std::array kOperations{"allreduce", "allgather", "reducescatter", "allto", "recv", "receive"};
  std::string type = ascii_lowercase(op_type);
  std::erase(type, '_');
  return type == "broadcast" || std::ranges::any_of(kLibraries, [&](auto each) { return type.starts_with(each); }) ||
         std::ranges::any_of(kOperations, [&](auto each) { return type.find(each) != std::string::npos; });
}

bool precedes_across_devices(const store::Dump& dump, const store::Dump& other) {
  const store::Place& ours = *dump.place;
  const store::Place& theirs = *other.place;
  if (ours.device == theirs.device && ours.prefix == theirs.prefix) return false;
  // The steps of different models are counted apart.
  if (ours.model == theirs.model && ours.step != theirs.step) return ours.step < theirs.step;
  return ours.step == theirs.step && is_collective(other.op_type) && !is_collective(dump.op_type);
}

}  // namespace datadump::analysis
