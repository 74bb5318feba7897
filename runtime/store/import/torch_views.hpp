// Finds the tensors in the pickle that torch.save wrote.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/import/pickle.hpp"
#include "runtime/tensor/elements.hpp"

namespace datadump::store {

// The offset and the strides count elements.
struct TorchView {
  std::string name;  // its keys and indices joined by dots
  std::string storage_key = {};
  std::uint64_t storage_width = 1;  // the bytes of what its storage counts
  DataType data_type = DataType::undefined;
  std::int64_t offset = 0;
  Shape shape = {};
  Shape strides = {};
  Outcome problem = {};
};

// In the order of the pickle. Values that are no tensors are skipped. Fails, by its name, on a class or a function that
// might hide a tensor.
Result<std::vector<TorchView>> find_torch_views(const Pickle::Value& root);

}  // namespace datadump::store
