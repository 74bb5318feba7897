// A tensor of PyTorch, by its Python attributes. We link no part of PyTorch, so one build serves all its versions.
#pragma once

#include <optional>
#include <unordered_map>

#include "tools/python/native/strided_tensor.hpp"

namespace datadump::python {

bool is_tensor(py::handle value);
// Of no subclass, but for a parameter.
bool is_ordinary_tensor(py::handle value);
// Outside the dispatcher, a tensor may be a wrapper without memory.
bool is_tensor_with_storage(py::handle value);

// Where a tensor's elements are in its storage.
struct Span {
  std::int64_t start = 0, end = 0;  // in bytes
  PyObject* dtype = nullptr;
  Shape shape = {}, strides = {};  // empty if its elements lie in a row
  bool has_gaps = false, has_repeats = false;

  bool operator==(const Span&) const = default;
};

struct TorchTensor {
  explicit TorchTensor(py::handle of);

  // If it is real numbers of a type that a dump can hold, which lie in the host's memory as they are.
  [[nodiscard]] std::optional<StridedTensor::Fields> on_host() const;
  [[nodiscard]] std::int64_t storage_size() const;

  py::handle tensor;
  py::object storage;  // null if it is empty, or if its values are not simply those of a storage
  Span span;
  std::int64_t width = 0;  // of an element

 private:
  std::optional<int> type_;  // its DataType, if it is plain
  Shape shape_, strides_;
};

// What is known of each storage. It keeps none alive.
template <class Known>
class ByStorage {
 public:
  [[nodiscard]] const Known* find(py::handle storage) const {
    const auto found = all_.find(storage.ptr());
    return found != all_.end() && is_alive(found->second) ? &found->second.known : nullptr;
  }

  Known& operator[](py::handle storage) {
    if (all_.size() >= sweep_at_) {
      std::erase_if(all_, [](const auto& each) { return !is_alive(each.second); });
      sweep_at_ = 2 * all_.size() + kLeastSweep;
    }
    Entry& entry = all_[storage.ptr()];
    if (!entry.storage || !is_alive(entry)) entry = {py::weakref(storage), {}};
    return entry.known;
  }

  void clear() { all_.clear(); }

 private:
  static constexpr std::size_t kLeastSweep = 256;
  struct Entry {
    py::weakref storage;
    Known known;
  };

  static bool is_alive(const Entry& entry) {
    return !py::reinterpret_steal<py::object>(PyObject_CallNoArgs(entry.storage.ptr())).is_none();
  }

  std::unordered_map<PyObject*, Entry> all_;
  std::size_t sweep_at_ = kLeastSweep;
};

// Calls `visit` with each value in lists and tuples, at any depth.
template <class Visit>
void for_each_leaf(py::handle value, const Visit& visit) {
  if (!py::isinstance<py::list>(value) && !py::isinstance<py::tuple>(value)) return visit(value);
  for (const py::handle each : value) for_each_leaf(each, visit);
}

}  // namespace datadump::python
