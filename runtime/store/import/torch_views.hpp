// Finds the tensors in the pickle that torch.save wrote.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/store/import/pickle.hpp"
#include "schema/containers.hpp"

namespace datadump::store {

// The offset and the strides count elements, as PyTorch does.
struct TorchView {
  std::string name;  // its keys, attributes and indices joined by dots
  std::string storage_key = {};
  std::uint64_t storage_width = 1;  // the bytes of what its storage counts
  DataType data_type = DataType::undefined;
  const FnuzTypeRow* fnuz = nullptr;  // if there is one, `data_type` is uint8
  std::int64_t offset = 0;
  Shape shape = {};
  Shape strides = {};
  Outcome problem = {};
  std::shared_ptr<const Tensor> in_pickle = {};  // if there is one, it has the elements and no storage does
};

// In the order of the pickle, from containers and from the arguments and attributes of any object. A tensor that cannot
// be read is a view with a problem. Values that are no tensors are skipped. Fails only past the limits on the counts of
// values and tensors.
Result<std::vector<TorchView>> find_torch_views(const Pickle::Value& root, const std::string& root_name = {});

}  // namespace datadump::store
