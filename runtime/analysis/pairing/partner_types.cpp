#include "runtime/analysis/pairing/partner_types.hpp"

#include <algorithm>

#include "runtime/analysis/pairing/pairing.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/store/untyped.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

bool has_untyped(const store::Run& run) {
  return std::ranges::any_of(
      run.dumps, [](const store::Dump& dump) { return std::ranges::any_of(dump.tensors, &store::Tensor::is_untyped); });
}

bool take_type(store::Tensor& tensor, const store::Tensor& partner) {
  if (!tensor.is_untyped || !partner.problem.empty()) return false;
  if (!tensor.has_shape)
    return static_cast<bool>(store::give_type(tensor, partner.data_type, store::logical_shape(partner)));
  // NumPy saves as void only the types that it lacks, and of those only bfloat16 has two bytes.
  const bool is_lacking = is_known(partner.data_type) && !describe(partner.data_type)->numpy;
  return (is_lacking && store::give_type(tensor, partner.data_type, {})) ||
         store::give_type(tensor, DataType::bfloat16, {});
}

}  // namespace

std::vector<std::string> take_types_from_partners(store::Run& actual, store::Run& golden) {
  if (!has_untyped(actual) && !has_untyped(golden)) return {};
  std::size_t count = 0;
  std::string example;
  for (const PairedOperator& paired : pair_runs(actual, golden, nullptr).operators) {
    for (const Pair& pair : paired.pairs) {
      if (pair.actual.tensor == nullptr || pair.golden.tensor == nullptr) continue;
      for (const auto& [own, partner] :
           {std::pair(pair.actual.tensor, pair.golden.tensor), std::pair(pair.golden.tensor, pair.actual.tensor)}) {
        // A Pair only looks, but both runs are ours to change.
        if (take_type(const_cast<store::Tensor&>(*own), *partner) && count++ == 0)
          example = fmt::format("{} as {} {}", *own->storage.file, store::type_label(own->data_type),
                                shape_text(own->geometry.shape));
      }
    }
  }
  if (count == 0) return {};
  return {fmt::format("{} without a type went by the other side, such as {}; --dtype says otherwise",
                      counted(count, "tensor"), example)};
}

}  // namespace datadump::analysis
