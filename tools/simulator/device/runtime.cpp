#include "tools/simulator/device/runtime.hpp"

namespace datadump::softdev {
namespace {

constexpr std::uint32_t kCallbackGroup = 5;

template <class Layout>
Outcome submit(Device& device, const Layout& task) {
  Sqe sqe{};
  const auto encoded = encode_into(sqe, task);
  if (!encoded) return failure(Status::invalid_param, "cannot build the SQE: {}", encoded.error().message());
  return device.submit(sqe);
}

}  // namespace

Runtime::Runtime(const Options& options)
    : device_id_(options.device_id),
      channel_(options.device_id),
      device_(channel_, options.cores, options.observer),
      loader_(hooks(options.plugin.revision), options.plugin),
      monitor_([this, period = options.monitor_period] { monitor(period); }) {}

Runtime::~Runtime() {
  {
    const std::lock_guard lock(mutex_);
    exiting_ = true;
  }
  changed_.notify_all();
  channel_.close();
  monitor_.join();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return worker_threads_ == 0; });
}

RuntimeError Runtime::load_dump_info(Bytes dump_info) {
  if (dump_info.size() > UINT32_MAX) return RuntimeError::invalid_value;
  return loader_.load_dump_info(dump_info.data(), static_cast<std::uint32_t>(dump_info.size()), abi::LoadFlag::standard,
                                plugin::Context{.device_id = device_id_});
}

Outcome Runtime::launch(TaskId id, kernel::Function* function, const kernel::Launch& launch, bool dump) {
  if (launch.block_count == 0 || launch.block_count > UINT16_MAX) {
    return failure(Status::invalid_param, "a task cannot have {} blocks", launch.block_count);
  }
  return submit(device_, queue::AiCoreSqe{.header = {.type = queue::SqeType::aicore,
                                                     .post_p = dump,
                                                     .block_dim = static_cast<std::uint16_t>(launch.block_count),
                                                     .stream_id = id.stream,
                                                     .task_id = id.task},
                                          .kernel_address = address_of(function),
                                          .argument_address = address_of(&launch),
                                          .dump_marker = dump});
}

RuntimeError Runtime::launch_aicpu(TaskId id, abi::KernelRequest request) {
  std::unique_lock lock(mutex_);
  Stream& stream = streams_[id.stream];
  lock.unlock();
  request.kernel_type = abi::KernelType::aicpu;
  request.device_id = device_id_;
  request.stream_id = id.stream;
  request.stream_handle = &stream;
  abi::PreparedKernel prepared;
  if (const RuntimeError error = loader_.prepare_kernel(request, prepared); error != RuntimeError::none) return error;

  const Outcome submitted =
      submit(device_, queue::AicpuSqe{.header = {.type = queue::SqeType::placeholder,
                                                 .wr_cqe = true,
                                                 .block_dim = static_cast<std::uint16_t>(queue::SqeSubtype::aicpu),
                                                 .stream_id = id.stream,
                                                 .task_id = id.task},
                                      .callback_cq_id = static_cast<std::uint16_t>(prepared.callback_cq_id),
                                      .callback_group_id = static_cast<std::uint16_t>(prepared.callback_group_id),
                                      .device_id = static_cast<std::uint16_t>(device_id_),
                                      .stream_id = id.stream,
                                      .event_id = static_cast<std::uint16_t>(prepared.event_id),
                                      .task_id = id.task,
                                      .func_ptr = prepared.func_ptr,
                                      .fn_data = prepared.fn_data,
                                      .group_id = queue::kAicpuTopicGroup});
  if (!submitted) {
    loader_.release_prepared_kernel(prepared.task_cookie);
    return to_runtime_error(submitted.status());
  }
  lock.lock();
  stream.cookies.push_back(prepared.task_cookie);
  return RuntimeError::none;
}

StreamResult Runtime::synchronize(std::uint16_t stream_id) {
  std::unique_lock lock(mutex_);
  const std::vector<std::uint64_t> cookies = std::exchange(streams_[stream_id].cookies, {});
  lock.unlock();
  const std::optional<TaskFailure> failure = device_.synchronize(stream_id);
  if (failure) {  // the stream has skipped tasks
    for (const std::uint64_t cookie : cookies) loader_.release_prepared_kernel(cookie);
  }
  lock.lock();
  return {failure, std::exchange(streams_[stream_id].error, RuntimeError::none)};
}

void Runtime::destroy_stream(std::uint16_t stream_id) {
  std::unique_lock lock(mutex_);
  Stream& stream = streams_[stream_id];
  lock.unlock();
  loader_.stream_destroyed(&stream);
  synchronize(stream_id);
}

abi::RuntimeHooks Runtime::hooks(unsigned revision) {
  static constexpr auto self = [](void* data) -> Runtime& { return *static_cast<Runtime*>(data); };
  abi::RuntimeHooks hooks;
  hooks.runtime_data = this;
  hooks.reserve_group_id = [](void*, std::uint32_t* group_id) {
    *group_id = kCallbackGroup;
    return Status::ok;
  };
  hooks.release_group_id = [](void*, std::uint32_t) {};
  // The device holds a stream until its finish arrives, so an event is only a number to be echoed.
  hooks.create_completion_event = [](void* data, void* stream_handle, void** event_handle, std::uint32_t* event_id) {
    const std::lock_guard lock(self(data).mutex_);
    *event_handle = stream_handle;
    *event_id = ++self(data).last_event_id_;
    return Status::ok;
  };
  hooks.destroy_completion_event = [](void*, void*) {};
  if (revision >= 3) {
    hooks.set_stream_error.since_r3 = [](void* data, std::uint32_t, std::uint32_t, std::uint32_t stream_id,
                                         void* handle, abi::ErrorType type,
                                         std::uint32_t) { self(data).set_stream_error(stream_id, handle, type); };
  } else {
    hooks.set_stream_error.before_r3 = [](void* data, std::uint32_t, std::uint32_t, std::uint32_t stream_id,
                                          std::uint32_t) {
      self(data).set_stream_error(stream_id, nullptr, abi::ErrorType::execution_failed);
    };
  }
  hooks.monitor_thread_enter = [](void* data) {
    const std::lock_guard lock(self(data).mutex_);
    ++self(data).worker_threads_;
  };
  hooks.monitor_thread_exit = [](void* data) { self(data).worker_ended(); };
  hooks.is_process_exiting = [](void* data) {
    const std::lock_guard lock(self(data).mutex_);
    return self(data).exiting_;
  };
  hooks.clock_get_time_us = [](void*) -> std::uint64_t {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
  };
  return hooks;
}

void Runtime::set_stream_error(std::uint32_t stream_id, const void* handle, abi::ErrorType type) {
  const std::lock_guard lock(mutex_);
  Stream& stream = streams_[stream_id];
  if (type == abi::ErrorType::execution_timeout) {
    if (handle == &stream) stream.error = RuntimeError::tsfw_aicpu_timeout;
  } else if (stream.error == RuntimeError::none) {
    stream.error = RuntimeError::host_func_exe_failed;
  }
}

// No finish will come any more. On a real device the streams would hang; here they fail.
void Runtime::worker_ended() {
  channel_.close();
  const std::lock_guard lock(mutex_);
  --worker_threads_;
  changed_.notify_all();
}

void Runtime::monitor(std::chrono::milliseconds period) {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, period, [&] { return exiting_; })) {
    lock.unlock();
    loader_.monitor_execution_timeout();
    lock.lock();
  }
}

}  // namespace datadump::softdev
