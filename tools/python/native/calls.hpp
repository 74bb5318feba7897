// Names the calls of a PyTorch program, and knows which of them last wrote the memory of a tensor. Views share a
// storage, so they need no call of their own.
#pragma once

#include "tools/python/native/names.hpp"
#include "tools/python/native/signature.hpp"

namespace datadump::python {

// All that a dump says of a call, but for its tensors.
struct Declaration {
  std::string name;
  std::uint32_t task = 0;  // counts the calls of a step
  py::object site;
  Call call;
  std::vector<std::uint32_t> weights = {};       // those of its inputs that are parameters or buffers
  std::vector<std::uint32_t> made_weights = {};  // and of its outputs, if the Calls follow weights
  bool reads_only_weights = false;
};

// For one thread at a time.
class Calls {
 public:
  struct Begun {
    const Signature& signature;
    const py::tuple& args;
    const py::dict& kwargs;
    std::span<const TorchTensor> inputs, written;
    py::object site;  // a Site of _sites.py
    std::string_view label;
    CallKind kind = CallKind::compute;
    std::vector<std::uint32_t> filled_in = {};  // the inputs of which it replaces some elements, and may read none
  };

  // If it `follows_weights`, what is computed from weights alone is one too, as a cast is.
  Calls(const Names& names, bool follows_weights) : names_(names), follows_weights_(follows_weights) {}

  void begin_step(std::uint64_t number);
  // Operators have run unobserved. If `is_long`, nothing that is known of any memory holds any more.
  void note_gap(bool is_long);
  // Its kernels use memory again, unseen.
  void note_compiled_code() { has_compiled_code_ = follows_unseen_ = true; }
  void note_allocated(const TorchTensor& tensor);
  // A module may return tuples and dicts within each other.
  void note_return(const std::string& path, py::handle result);

  Declaration declare(const Begun& begun);
  // Unless it `is_final`, the values may change without another operator, and a change is no finding.
  void note_output(Declaration& call, const TorchTensor& tensor, std::uint32_t index, bool is_final);
  // The site of its last writer, or None; and whether that ran in this step.
  [[nodiscard]] std::pair<py::object, bool> writer_of(const TorchTensor& tensor) const;

 private:
  struct Write {
    std::uint64_t step, era;
    std::uint32_t task, output;
    py::object site;
    Span span;
    bool is_final, is_weight;
  };
  struct Memory {
    std::vector<Write> writes;  // the latest last
    bool is_allocated = false;  // it began with anything in it
  };

  [[nodiscard]] const Write* last_write(const TorchTensor& tensor) const;
  [[nodiscard]] Producer producer_of(std::uint32_t index, const TorchTensor& tensor, const Write& write) const;
  void add_returned(const std::string& path, py::handle value, std::uint32_t& index);
  void describe_input(const Begun& begun, std::uint32_t index, Declaration& declared) const;

  const Names& names_;
  const bool follows_weights_;
  ByStorage<Memory> memory_;
  std::unordered_map<std::string, std::uint32_t> counts_;  // of the calls in this step, by the stems of their names
  std::vector<Returned> returned_;                         // for the next call to tell; each has its step
  std::uint64_t step_ = 0, era_ = 0;                       // each gap begins an era
  std::uint32_t tasks_ = 0;
  bool has_compiled_code_ = false, follows_unseen_ = false;
};

}  // namespace datadump::python
