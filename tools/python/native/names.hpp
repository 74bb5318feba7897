// What a model and its optimiser call their tensors. A view has the name of the memory that it shows.
#pragma once

#include "tools/python/native/torch_tensor.hpp"

namespace datadump::python {

class Names {
 public:
  struct Held {
    std::string name;
    std::optional<std::string> parameter;  // that it is, or whose gradient or state it is
    bool is_weight = false;                // a parameter or a buffer
    std::int64_t start = 0, end = 0;       // in bytes of its storage

    [[nodiscard]] std::string name_for(const TorchTensor& part) const {
      if (part.span.start == start && part.span.end == end) return name;
      return fmt::format("{}[{}:]", name, (part.span.start - start) / part.width);
    }
  };

  // Anew, since a model may replace its tensors. Each module comes with its path. Returns the parameters by their
  // names.
  py::dict look_at(const std::vector<std::pair<std::string, py::object>>& modules) {
    held_.clear();
    py::dict parameters;
    for (const auto& [path, module] : modules) {
      const auto full = [prefix = path.empty() ? "" : path + '.'](py::handle name) {
        return prefix + name.attr("encode")("utf-8", "backslashreplace").cast<std::string>();
      };
      const py::dict members = module.attr("__dict__");
      for (const auto& [name, value] : py::dict(members["_parameters"])) {
        if (const std::string own = full(name); add(value, {own, own, true})) parameters[py::str(own)] = value;
      }
      for (const auto& [name, value] : py::dict(members["_buffers"])) add(value, {full(name), std::nullopt, true});
      for (const auto& [name, value] : members) {
        if (is_tensor(value)) add(value, {full(name), std::nullopt});
      }
    }
    return parameters;
  }

  // What is shared keeps the first of its names.
  bool add(py::handle value, Held held) {
    if (!is_tensor_with_storage(value)) {
      const py::object local = py::getattr(value, "_local_tensor", py::none());  // of a DTensor
      return !local.is_none() && add(local, std::move(held));
    }
    const TorchTensor tensor(value);
    if (!tensor.storage || find(tensor) != nullptr) return false;
    held.start = tensor.span.start, held.end = tensor.span.end;
    held_[tensor.storage].push_back(std::move(held));
    return true;
  }

  [[nodiscard]] const Held* find(const TorchTensor& tensor) const {
    const std::vector<Held>* all = held_.find(tensor.storage);
    if (all == nullptr) return nullptr;
    const auto found = std::ranges::find_if(
        *all, [&](const Held& each) { return each.start <= tensor.span.start && tensor.span.end <= each.end; });
    return found != all->end() ? &*found : nullptr;
  }

 private:
  ByStorage<std::vector<Held>> held_;
};

}  // namespace datadump::python
