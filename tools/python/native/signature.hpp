// The arguments of one of PyTorch's operators, and how a dump spells them. schema/dump_data.yaml gives the spelling.
#pragma once

#include "runtime/format/call.hpp"
#include "tools/python/native/torch_tensor.hpp"

namespace datadump::python {

class Signature {
 public:
  // A name, whether the operator reads its tensors, and its default.
  using Parameter = std::tuple<std::string, bool, py::object>;

  Signature(std::string qualified_name, std::vector<Parameter> parameters, std::uint32_t outputs_before_written);

  // Calls `visit` with each tensor that the operator reads.
  template <class Visit>
  void for_each_input(const py::tuple& args, const py::dict& kwargs, Visit visit) const {
    for (std::size_t position = 0; position < parameters_.size(); ++position) {
      if (!std::get<bool>(parameters_[position])) continue;
      for_each_leaf(argument(position, args, kwargs), [&](py::handle each) {
        if (is_tensor(each)) visit(each);
      });
    }
  }

  // The name and the JSON of each argument, defaults too.
  [[nodiscard]] Attributes spelled(const py::tuple& args, const py::dict& kwargs,
                                   std::span<const TorchTensor> written) const;

  const std::string function;
  const std::uint32_t new_outputs;  // they come before the outputs that are arguments

 private:
  [[nodiscard]] py::handle argument(std::size_t position, const py::tuple& args, const py::dict& kwargs) const;

  const std::vector<Parameter> parameters_;
};

}  // namespace datadump::python
