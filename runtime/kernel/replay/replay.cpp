#include "runtime/kernel/replay/replay.hpp"

#include <sys/mman.h>

#include <cerrno>

#include "runtime/format/tdump_window.hpp"
#include "runtime/kernel/replay/recorded_task.hpp"
#include "runtime/store/import/tdump_dumps.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/codes.hpp"

namespace datadump::replay {
namespace {

using store::Role;

Array array_for(const store::Tensor& tensor) {
  const std::uint64_t size = byte_size(tensor.data_type, tensor.geometry.shape).value_or(tensor.size);
  return {tensor.data_type, tensor.geometry.shape, Buffer(std::min(size, tensor.size))};
}

bool is_same_view(const tdump::Head& a, const tdump::Head& b) {
  const auto place = [](const tdump::Head& head) {
    const tdump::Window& window = head.window;
    return std::tie(head.origin.type, window.address, window.shape, window.offset, window.raw_shape);
  };
  return a.window.address != 0 && place(a) == place(b);
}

Result<Array> read_as_stored(const store::Tensor& tensor) {
  Array array = array_for(tensor);
  const store::Storage& storage = tensor.storage;
  if (storage.is_in_a_row() && !storage.big_endian) {
    if (Outcome verified = storage.verify(); !verified) return verified;
    const auto file = InputFile::open(storage.file->c_str());
    if (Outcome read = file ? file->read_at(storage.offset, array.data) : file.error(); !read) return read;
    return array;
  }
  if (!store::has_values(tensor) || describe(tensor.data_type)->bits < 8) {
    return failure(Status::not_supported, "slices of {} cannot be joined", store::type_label(tensor.data_type));
  }
  const auto reader = store::TensorReader::open(tensor, store::stored_layout(tensor));
  if (Outcome read = reader ? reader->read(0, reader->layout().count(), array.data) : reader.error(); !read)
    return read;
  return array;
}

// Without `count`, all that the dump has, and one at least.
Result<std::vector<const store::Tensor*>> operands_of(const store::Dump& dump, Role role,
                                                      std::optional<std::size_t> count) {
  const auto present = static_cast<std::size_t>(std::ranges::count(dump.tensors, role, &store::Tensor::role));
  if (present > count.value_or(present)) {
    return failure(Status::invalid_param, "{} {} is out of range, because the task has {}", name(role), *count, *count);
  }
  std::vector<const store::Tensor*> operands;
  for (std::uint32_t index = 0; index < count.value_or(std::max<std::size_t>(present, 1)); ++index) {
    const store::Tensor* tensor = dump.find(role, index);
    if (tensor == nullptr || !tensor->storage.file) {
      return failure(Status::invalid_param, "{} {} is missing; replay needs the tensors of a dump in mode all",
                     name(role), index);
    }
    if (!tensor->problem.empty())
      return failure(Status::invalid_param, "{} {}: {}", name(role), index, tensor->problem);
    operands.push_back(tensor);
  }
  return operands;
}

Result<Restored> restore_dump(const store::Dump& dump, const Wanted& wanted) {
  if (!dump.problem.empty()) return Outcome(Status::invalid_param, dump.problem);
  const auto inputs = operands_of(dump, Role::input, wanted.input_count);
  if (!inputs) return inputs.error();
  Restored task{dump.op_name, dump.op_type};
  for (const store::Tensor* input : *inputs) {
    auto array = read_as_stored(*input);
    if (!array) return array.error().in(fmt::format("input {}", input->index));
    task.inputs.push_back(std::move(*array));
  }
  if (!wanted.outputs) return task;
  const auto outputs = operands_of(dump, Role::output, std::nullopt);
  if (!outputs) return outputs.error();
  for (const store::Tensor* output : *outputs) task.outputs.push_back({*output, array_for(*output)});
  return task;
}

kernel::Tensor kernel_tensor(Array& array) {
  return {array.data.data(), array.data.size(), array.shape.data(), static_cast<std::uint32_t>(array.shape.size()),
          array.data_type};
}

// The comparison reads files, so the result is put into one that lives in memory.
analysis::Judgement judge_output(const Output& output, const analysis::Criteria& criteria) {
  const Descriptor memory(::memfd_create("replayed", MFD_CLOEXEC));
  for (Bytes rest = output.array.data; !memory || !rest.empty();) {
    const ssize_t written = memory ? ::write(memory.get(), rest.data(), rest.size()) : -1;
    if (written <= 0) return {analysis::Verdict::error, "cannot keep the result: " + errno_text(errno)};
    rest = rest.subspan(written);
  }
  store::Tensor replayed = output.recorded;
  replayed.storage = {std::make_shared<const std::string>(fmt::format("/proc/self/fd/{}", memory.get()))};
  replayed.size = output.array.data.size();
  replayed.statistics.reset();
  const store::Place place;
  const store::Dump dump{.file = output.recorded.storage.file, .place = &place};
  const analysis::Pair pair{{&dump, &replayed}, {&dump, &output.recorded}};
  return analysis::judge(pair, analysis::precision_of(pair), criteria);
}

Outcome save_array(const std::filesystem::path& path, const Array& array) {
  if (numpy_type(array.data_type)) return write_npy(path, array.data_type, array.shape, array.data);
  return write_npy(path, DataType::int8, Shape{static_cast<std::int64_t>(array.data.size())}, array.data);
}

}  // namespace

Result<Restored> restore_task(const std::filesystem::path& directory, const tdump::TaskKey& task,
                              const Wanted& wanted) {
  const std::string context = "task " + task.text();
  auto inputs = read_operands(directory, task, /*are_outputs=*/false, wanted.input_count);
  if (!inputs) return inputs.error().in(context);
  Restored restored{task.text(), {}};
  for (auto& [path, file, payload] : *inputs) {
    if (const Outcome inside = tdump::check_inside(file.head.window); !inside) {
      return inside.in(fmt::format("{}: input {}: {}", context, restored.inputs.size(), path.native()));
    }
    restored.inputs.push_back({file.data_type(), file.in_elements(file.head.window.shape), std::move(payload)});
  }
  if (!wanted.outputs) return restored;

  const auto outputs = read_operands(directory, task, /*are_outputs=*/true, std::nullopt);
  if (!outputs) return outputs.error().in(context);
  for (const auto& [path, file, payload] : *outputs) {
    // What a file holds of the part beyond the raw tensor is no result, so it cannot be judged.
    if (const Outcome inside = tdump::check_inside(file.head.window); !inside) {
      return inside.in(fmt::format("{}: output {}: {}", context, restored.outputs.size(), path.native()));
    }
    store::Tensor recorded = store::view_tensor(std::make_shared<const std::string>(path), file);
    recorded.index = static_cast<std::uint32_t>(restored.outputs.size());
    Output& output = restored.outputs.emplace_back(Output{recorded, array_for(recorded)});
    for (std::size_t i = 0; i < inputs->size(); ++i) {
      const bool fits = restored.inputs[i].data.size() == payload.size();
      if (fits && is_same_view((*inputs)[i].description.head, file.head)) output.same_as_input = i;
    }
  }
  return restored;
}

Result<Restored> restore_operator(const std::filesystem::path& path, const store::Filter& filter,
                                  const Wanted& wanted) {
  const auto run = store::open_run(path, {.steps = filter.steps});
  if (!run) return run.error();
  auto dumps = store::select(*run, filter);
  if (!dumps) return dumps.error();
  // Statistics and converted files may lie beside the dump itself.
  const auto is_derived = [](const store::Dump* dump) {
    return dump->kind == store::FileKind::statistics || dump->kind == store::FileKind::npy;
  };
  if (!std::ranges::all_of(*dumps, is_derived)) std::erase_if(*dumps, is_derived);
  const store::Dump& dump = *dumps->front();
  if (dump.kind == store::FileKind::tdump) {
    return failure(Status::invalid_param, "{} is a task of .tdump files; use --task", dump.op_name);
  }
  if (dumps->size() > 1) {
    return failure(Status::invalid_param,
                   "there are {}, such as {} and {}; name one file, or choose with --step or --device",
                   counted(dumps->size(), "matching dump"), *dump.file, *(*dumps)[1]->file);
  }
  auto restored = restore_dump(dump, wanted);
  if (!restored) return restored.error().in(*dump.file);
  return restored;
}

Result<std::vector<analysis::Judgement>> run_and_judge(Restored& task, kernel::Function& function,
                                                       kernel::Launch launch, kernel::Cores* cores,
                                                       const analysis::Criteria& criteria) {
  std::vector<Array> working = task.inputs;  // a kernel may write to them
  std::vector<kernel::Tensor> inputs;
  std::vector<kernel::Tensor> outputs;
  inputs.reserve(working.size());
  outputs.reserve(task.outputs.size());
  for (Array& input : working) inputs.push_back(kernel_tensor(input));
  for (Output& output : task.outputs) {
    outputs.push_back(output.same_as_input ? inputs[*output.same_as_input] : kernel_tensor(output.array));
  }
  launch.inputs = inputs.data();
  launch.input_count = static_cast<std::uint32_t>(inputs.size());
  launch.outputs = outputs.data();
  launch.output_count = static_cast<std::uint32_t>(outputs.size());
  if (const std::uint32_t result = kernel::run_blocks(function, launch, cores); result != 0) {
    return failure(Status::kernel_failed, "{}: its kernel {}", task.name, kernel::explain_result(result));
  }

  std::vector<analysis::Judgement> judgements;
  for (Output& output : task.outputs) {
    if (output.same_as_input) output.array = working[*output.same_as_input];
    judgements.push_back(judge_output(output, criteria));
  }
  return judgements;
}

Outcome save_arrays(const Restored& task, const std::filesystem::path& directory) {
  Outcome saved;
  for (std::size_t i = 0; saved && i < task.inputs.size(); ++i) {
    saved = save_array(directory / fmt::format("input.{}.npy", i), task.inputs[i]);
  }
  for (std::size_t i = 0; saved && i < task.outputs.size(); ++i) {
    saved = save_array(directory / fmt::format("output.{}.npy", i), task.outputs[i].array);
  }
  return saved;
}

}  // namespace datadump::replay
