#include "runtime/analysis/pairing/partner_types.hpp"

#include <algorithm>
#include <unordered_map>

#include "runtime/store/tensor_reader.hpp"
#include "runtime/store/untyped.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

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

bool has_untyped(const store::Run& run) {
  return std::ranges::any_of(
      run.dumps, [](const store::Dump& dump) { return std::ranges::any_of(dump.tensors, &store::Tensor::is_untyped); });
}

store::Run with_types_of_partners(const store::Run& run, std::span<const PairedOperator> operators,
                                  std::vector<std::string>& notes) {
  std::unordered_multimap<const store::Tensor*, const store::Tensor*> partners;
  for (const PairedOperator& paired : operators) {
    for (const Pair& pair : paired.pairs) {
      if (pair.actual.tensor == nullptr || pair.golden.tensor == nullptr) continue;
      partners.insert({{pair.actual.tensor, pair.golden.tensor}, {pair.golden.tensor, pair.actual.tensor}});
    }
  }
  store::Run typed{.path = run.path, .is_file = run.is_file};
  std::unordered_map<const store::Place*, const store::Place*> places;
  for (const auto& place : run.places)
    places[place.get()] = typed.places.emplace_back(std::make_unique<store::Place>(*place)).get();
  std::size_t count = 0;
  std::string example;
  for (const store::Dump& dump : run.dumps) {
    store::Dump& copy = typed.dumps.emplace_back(dump);
    copy.place = places.at(dump.place);
    for (std::size_t i = 0; i < dump.tensors.size(); ++i) {
      store::Tensor& own = copy.tensors[i];
      const auto [first, end] = partners.equal_range(&dump.tensors[i]);
      if (std::any_of(first, end, [&](const auto& each) { return take_type(own, *each.second); }) && count++ == 0)
        example = fmt::format("{} as {} {}", *own.storage.file, store::type_label(own.data_type),
                              shape_text(own.geometry.shape));
    }
  }
  if (count > 0) {
    notes.push_back(fmt::format("{} without a type went by the other side, such as {}; --dtype says otherwise",
                                counted(count, "tensor"), example));
  }
  return typed;
}

}  // namespace datadump::analysis
