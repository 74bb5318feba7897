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

}  // namespace datadump::analysis
