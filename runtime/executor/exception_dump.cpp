#include "runtime/executor/exception_dump.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/capture/resolve.hpp"

namespace datadump::executor {
namespace {

Result<LaunchRecord> record_of(const std::shared_ptr<const Operator>& op, TaskKey task, const Launch& launch,
                               const Slice* slice) {
  auto tensors = tensors_of(launch, {}, slice);
  if (!tensors) return tensors.error();
  if (slice != nullptr) task = {task.stream, task.task, slice->context_id, slice->thread_id};
  LaunchRecord record{op,
                      task,
                      std::move(*tensors),
                      {},
                      {launch.workspaces.begin(), launch.workspaces.end()},
                      launch.block_dim,
                      launch.tiling_key,
                      {launch.tiling_data.begin(), launch.tiling_data.end()},
                      {launch.arguments.begin(), launch.arguments.end()}};
  for (const capture::Tensor& tensor : record.tensors) {
    record.argument_of_tensor.push_back(
        (tensor.side == Side::input ? launch.inputs : launch.outputs)[tensor.index].argument);
  }
  return record;
}

// A last word that is not whole is filled with zeros.
std::vector<std::uint64_t> words_of(Bytes arguments) {
  std::vector<std::uint64_t> words((arguments.size() + 7) / 8);
  std::ranges::copy(arguments, std::as_writable_bytes(std::span(words)).begin());
  return words;
}

// The kernel may have been given other addresses than those recorded. What it was given counts.
void reread_addresses(LaunchRecord& record, Bytes arguments) {
  const auto words = words_of(arguments);
  for (std::size_t i = 0; i < record.tensors.size(); ++i) {
    const auto argument = record.argument_of_tensor[i];
    if (!argument || *argument >= words.size()) continue;
    record.tensors[i].address = words[*argument];
    record.tensors[i].address_type = info::AddressType::raw;
  }
}

// Logs lines, and keeps them for the file's head.
class FaultLog {
 public:
  explicit FaultLog(const Log& log) : log_(log) {}

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    const std::string text = fmt::format(format, std::forward<Args>(args)...);
    log_(Severity::error, text);
    (kept_ += printable(text)) += '\n';
  }

  [[nodiscard]] const std::string& kept() const { return kept_; }

 private:
  const Log& log_;
  std::string kept_;
};

void log_arguments(FaultLog& log, std::string_view when, Bytes arguments) {
  constexpr std::size_t kWordsPerLine = 20;
  const auto words = words_of(arguments);
  for (std::size_t first = 0; first < words.size(); first += kWordsPerLine) {
    const auto some = std::span(words).subspan(first, std::min(kWordsPerLine, words.size() - first));
    log.line("[AIC_INFO] args {} execute({} to {}): {:#x} ", when, first, first + some.size() - 1,
             fmt::join(some, " "));
  }
}

void log_launch(FaultLog& log, const LaunchRecord& record) {
  const Operator& op = *record.op;
  const bool sliced = record.task.context != TaskKey::kNone;
  log.line("[AIC_INFO] node_name:{}, node_type:{}, stream_id:{}, task_id:{}, context_id:{}, thread_id:{}", op.name,
           op.type, record.task.stream, record.task.task, sliced ? record.task.context : UINT32_MAX,
           sliced ? fmt::to_string(record.task.thread) : "");
  const auto label = [](auto value) { return describe(value) != nullptr ? describe(value)->label : "-"; };
  for (const capture::Tensor& tensor : record.tensors) {
    log.line("[AIC_INFO] {}:{};shape:[{}];format:{};dtype:{};addr:{:#x};size:{} bytes", name(tensor.side), tensor.index,
             fmt::join(tensor.shape, ","), label(tensor.format), label(tensor.data_type),
             tensor.recorded_address.value_or(tensor.address), tensor.size);
  }
  std::string sizes;
  std::string addresses;
  for (std::size_t i = 0; i < record.workspaces.size(); ++i) {
    const Region& workspace = record.workspaces[i];
    log.line("[AIC_INFO] workspace:{};addr:{:#x};size:{} bytes", i, workspace.address, workspace.size);
    sizes += fmt::format("{} ", workspace.size);
    addresses += fmt::format("{:#x} ", workspace.address);
  }
  std::string attributes;
  for (const auto& [key, value] : op.attributes) attributes += fmt::format("{}:{};", key, value);
  std::string tiling;
  for (const std::byte byte : record.tiling_data) tiling += fmt::format("{:#04x} ", std::to_integer<unsigned>(byte));

  log.line("[AIC_INFO] block_dim:{}", record.block_dim);
  log.line("[AIC_INFO] workspace_bytes:{}", sizes);
  log.line("[AIC_INFO] workspace_addrs:{}", addresses);
  log.line("[AIC_INFO] all_attrs:{}", attributes);
  log.line("[AIC_INFO] dev_func:{}", op.kernel_name);
  log.line("[AIC_INFO] tvm_magic:{}", op.kernel_magic);
  log.line("[AIC_INFO] kernel_info:{}/{}", op.name, record.tiling_key);
  log.line("[AIC_INFO] tiling_key:{}", record.tiling_key);
  log.line("[AIC_INFO] tiling_data:{}", tiling);
  log.line("[AIC_INFO] op_file_path:{}", op.kernel_directory);
  log_arguments(log, "before", record.arguments);
}

// A bad address is a usual cause of a fault. It must not cost the rest of the file, so its payload becomes empty.
template <class Payload>
void keep_if_readable(Payload& payload, FaultLog& log, const capture::Memory& device) {
  log.line("[Dump][Exception] exception info dump args data, addr:{:#x}; size:{} bytes", payload.address, payload.size);
  const Outcome read =
      capture::memory_at(payload.location, device).read_pieces(payload.address, payload.size, [](Bytes) {
        return Outcome();
      });
  if (read) return;
  log.line("[Dump][Exception] {}; they are left out", read.reason());
  payload.size = 0;
}

// Raw buffers in the order of the arguments, then the tiling data.
void strip_types(LaunchRecord& record) {
  for (capture::Tensor& tensor : record.tensors) {
    tensor = {.address = tensor.address,
              .size = tensor.size,
              .location = tensor.location,
              .arg_index = tensor.arg_index,
              .recorded_address = tensor.recorded_address};
  }
  if (!record.tiling_data.empty()) {
    record.tensors.push_back({.address = address_of(record.tiling_data.data()),
                              .size = record.tiling_data.size(),
                              .location = Location::host});
  }
  for (std::size_t i = 0; i < record.tensors.size(); ++i) record.tensors[i].index = i;
}

}  // namespace

std::size_t LaunchRecord::footprint() const {
  std::size_t bytes = sizeof(*this) + tensors.capacity() * sizeof(capture::Tensor) +
                      argument_of_tensor.capacity() * sizeof(std::optional<std::uint32_t>) +
                      workspaces.capacity() * sizeof(Region) + tiling_data.capacity() + arguments.capacity();
  for (const capture::Tensor& tensor : tensors) {
    bytes += (tensor.shape.capacity() + tensor.original_shape.capacity()) * sizeof(std::int64_t);
    if (tensor.original_op) bytes += tensor.original_op->name.capacity();
  }
  return bytes;
}

Outcome LaunchHistory::add(const std::shared_ptr<const Operator>& op, TaskKey task, const Launch& launch) {
  Outcome outcome;
  for_each_slice(launch, [&](const Slice* slice) {
    auto record = record_of(op, task, launch, slice);
    if (!record) {
      outcome = record.error();
      return;
    }
    const std::lock_guard lock(mutex_);
    bytes_ += recent_.emplace_back(std::move(*record)).footprint();
    for (; bytes_ > max_bytes_ && recent_.size() > 1; recent_.pop_front()) bytes_ -= recent_.front().footprint();
  });
  return outcome;
}

void LaunchHistory::add_static(std::shared_ptr<const Operator> op) {
  const std::lock_guard lock(mutex_);
  static_ops_.push_back(std::move(op));
}

void LaunchHistory::forget_recent() {
  const std::lock_guard lock(mutex_);
  recent_.clear();
  bytes_ = 0;
}

std::optional<LaunchRecord> LaunchHistory::find(TaskKey task) const {
  const auto matches = [&](TaskKey key) {
    if (task.thread == TaskKey::kNone) key.thread = TaskKey::kNone;
    return key == task;
  };
  const std::lock_guard lock(mutex_);
  const auto recent =
      std::find_if(recent_.rbegin(), recent_.rend(), [&](const auto& each) { return matches(each.task); });
  if (recent != recent_.rend()) return *recent;
  // A graph input shares the task of its consumer, and is not what failed.
  for (const auto& op : static_ops_) {
    if (op->role == Role::graph_input || !matches(*op->static_task)) continue;
    return *record_of(op, *op->static_task, {op->inputs, op->outputs}, nullptr);
  }
  return std::nullopt;
}

std::optional<std::string> dump_fault(const Fault& fault, std::optional<LaunchRecord> record,
                                      const ExceptionScene& scene, std::uint32_t device_id, Writer& writer) {
  const capture::Memory& memory = *writer.environment().memory;
  FaultLog log(writer.environment().log);
  log.line(
      "[Dump][Exception] Begin to dump exception. dumpScene={}, deviceId={}, streamId={}, taskId={}, "
      "exceptionType={}({}), kernelName={}.",
      scene_word(scene.kind), device_id, fault.task.stream, fault.task.task, fault.code, fault.description,
      record ? record->op->kernel_name : "");
  if (!record) {
    writer.fail(fmt::format("task {} of stream {}", fault.task.task, fault.task.stream),
                "it is not among the launches that are remembered");
    return std::nullopt;
  }

  reread_addresses(*record, fault.arguments);
  for (capture::Tensor& tensor : record->tensors) {
    if (tensor.address_type == info::AddressType::raw) continue;
    if (!resolve(tensor, capture::memory_at(tensor.location, memory), std::nullopt)) tensor.address = 0;
    tensor.address_type = info::AddressType::raw;
  }
  log_launch(log, *record);
  log_arguments(log, "after", fault.arguments);

  const bool typed = scene.kind == Kind::exception_norm;
  if (!typed) strip_types(*record);
  log.line("[Dump][Exception] begin to dump the tensors and workspaces");
  for (capture::Tensor& tensor : record->tensors) keep_if_readable(tensor, log, memory);
  for (Region& workspace : record->workspaces) keep_if_readable(workspace, log, memory);
  log.line("[Dump][Exception] end of the tensors and workspaces");

  const std::string directory = exception_directory(scene.path, device_id);
  auto path = writer.write_at_once({.name = record->op->name,
                                    .type = record->op->type,
                                    .tensors = std::move(record->tensors),
                                    .workspaces = std::move(record->workspaces),
                                    .message = log.kept(),
                                    .skip_if_empty = false,
                                    .destination = {directory},
                                    .name_style = typed ? NameStyle::exception : NameStyle::brief_exception},
                                   fault.task);
  if (path) log.line("[Dump][Exception] dump exception to file, file: {}", *path);
  return path;
}

}  // namespace datadump::executor
