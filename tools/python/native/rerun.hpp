// Lets a comparison have PyTorch run a suspect again.
#pragma once

#include "runtime/analysis/blame/compare.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "tools/python/native/boundary.hpp"

namespace datadump::python {

// `find_runner` is asked for a function like datadump.torch's run_again, and may give None. The caller keeps it alive.
// The result is for the thread that came from Python, after that has released the GIL.
inline analysis::Rerun rerun_by(py::handle find_runner) {
  return [find_runner](const store::Dump& dump, const store::Tensor& output, const Attributes& arguments,
                       bool is_accused) {
    constexpr std::uint64_t kMostBytes = std::uint64_t{256} << 20;  // a wider copy and noise take ten times as much
    std::vector<Array> runs;
    std::uint64_t size = 0;
    for (const store::Tensor& tensor : dump.tensors) {
      if (!tensor.storage.file || !tensor.problem.empty() || (size += tensor.size) > kMostBytes) return runs;
    }
    const py::gil_scoped_acquire with_gil;
    const py::object runner = find_runner(is_accused);
    if (runner.is_none()) return runs;

    py::list named, inputs, outputs;
    for (const auto& [name, value] : arguments) named.append(py::make_tuple(py::bytes(name), py::bytes(value)));
    for (const store::Tensor& tensor : dump.tensors) {
      const auto reader = store::TensorReader::open(tensor, store::stored_layout(tensor));
      Buffer codes;
      if (!reader || (tensor.size > 0 && !reader->read(0, reader->layout().count(), codes))) return runs;
      const py::bytearray bytes(text_of(codes).data(), codes.size());
      (tensor.role == store::Role::input ? inputs : outputs)
          .append(py::make_tuple(static_cast<int>(tensor.data_type), tensor.geometry.shape, bytes));
    }
    for (const py::handle run : runner(py::bytes(dump.call->function), named, inputs, outputs, output.index)) {
      const auto [type, shape, text] = run.cast<std::tuple<int, Shape, std::string>>();
      const auto bytes = std::as_bytes(std::span(text));
      runs.push_back({static_cast<DataType>(type), shape, Buffer(bytes.begin(), bytes.end())});
    }
    return runs;
  };
}

}  // namespace datadump::python
