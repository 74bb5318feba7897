#include "runtime/worker/service.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>

#include "runtime/capture/dumper.hpp"
#include "runtime/worker/aicpu_tasks.hpp"
#include "runtime/worker/guarded.hpp"
#include "runtime/worker/thread_context.hpp"
#include "runtime/worker/worker.hpp"

namespace datadump::worker {
namespace {

std::uint32_t kernel_entry(void* cookie) noexcept;

template <class Request>
Outcome check(const char* call, const Request* request) {
  const std::string_view fault = request == nullptr ? "the request is null" : violation(*request);
  return fault.empty() ? Outcome() : failure(Status::invalid_param, "{}: {}", call, fault);
}

bool continue_on_error_from_environment(const Log& log) {
  const char* variable = std::getenv("DATADUMP_ON_ERROR");
  const std::string_view value = variable != nullptr ? variable : "";
  if (!value.empty() && value != "continue" && value != "fail") {
    log(Severity::warning, fmt::format("DATADUMP_ON_ERROR is '{}', not 'continue' or 'fail'; taking 'fail'", value));
  }
  return value == "continue";
}

bool is_write_failure(Status status) {
  return status == Status::datadump_create_dir_failed || status == Status::datadump_open_file_failed ||
         status == Status::datadump_write_file_failed;
}

class Service {
 public:
  Service(const abi::RuntimeHooks& hooks, const ServiceOptions& options)
      : host_(hooks),
        log_(options.environment.log),
        nano_bases_(options.nano_bases),
        overflowed_(options.overflowed),
        continue_on_error_(options.continue_on_error ? *options.continue_on_error
                                                     : continue_on_error_from_environment(log_)),
        environment_(with_memory(options.environment)),
        dumper_(environment_),
        tasks_(host_, log_, [this](const KernelLaunch& launch) { return dumped([&] { return dump_once(launch); }); }),
        worker_(host_, log_, options.driver,
                {.run_kernel = [this](const queue::Report& report) { return answer_kernel(report); },
                 .dump = [this](const queue::Report& report) { return answer_dump(report); }}) {}

  [[nodiscard]] const Log& log() const { return log_; }
  AicpuTasks& tasks() { return tasks_; }

  Outcome start_worker(const abi::StartRequest* request) {
    if (Outcome valid = check("start_worker", request); !valid) return valid;
    return worker_.start({request->device_id, request->ts_id});
  }

  Outcome load_dump_info(const abi::DumpInfoRequest* request) {
    if (Outcome valid = check("load_dump_info", request); !valid) return valid;
    if (Outcome started = worker_.start({request->device_id, request->ts_id}); !started) return started;
    Outcome applied =
        dumper_.apply(address_of(request->dump_info), request->length, {nano_bases_(), request->device_id});
    // An unload reports the dumps that failed in the buffer.
    if (!continue_on_error_ || !is_write_failure(applied.status())) return applied;
    log_(Severity::error, applied.reason());
    return {};
  }

  Outcome prepare_kernel(const abi::KernelRequest* request, abi::PreparedKernel* prepared) {
    if (request == nullptr || prepared == nullptr)
      return {Status::invalid_param, "prepare_kernel: an argument is null"};
    if (request->kernel_type != abi::KernelType::aicpu) {
      return failure(Status::not_supported, "prepare_kernel: kernel type {} is not AICPU",
                     static_cast<std::uint32_t>(request->kernel_type));
    }
    if (Outcome valid = check("prepare_kernel", request); !valid) return valid;
    if (prepared->struct_size < abi::PreparedKernel::size_in_revision(1)) {
      return {Status::invalid_param, "prepare_kernel: the struct_size of the result is too small"};
    }
    if (Outcome started = worker_.start({request->device_id, request->ts_id}); !started) return started;
    const auto task = tasks_.prepare(*request);
    if (!task) return task.error().in("prepare_kernel");
    *prepared = {.struct_size = prepared->struct_size,
                 .callback_cq_id = worker_.queue().cq_id(),
                 .callback_group_id = worker_.queue().group(),
                 .event_id = task->event.id,
                 .event_handle = task->event.handle,
                 .task_cookie = task->cookie,
                 .func_ptr = address_of(&kernel_entry),
                 .fn_data = task->cookie};
    return {};
  }

  std::uint32_t run_kernel(std::uint64_t cookie) noexcept {
    const auto result = logged(log_, [&] { return tasks_.run(cookie); });
    return result.value_or(static_cast<std::uint32_t>(result.status()));
  }

 private:
  capture::Environment with_memory(capture::Environment environment) {
    if (environment.memory) return environment;
    // Memory is read only by loads and dumps, and both come after the worker has found its driver.
    environment.memory = std::make_shared<capture::ProcessMemory>([this](std::uint64_t from, std::span<std::byte> to) {
      return worker_.queue().driver().copy_from_device(from, to);
    });
    return environment;
  }

  std::uint32_t answer_kernel(const queue::Report& report) noexcept {
    // The address in a report is compared, never called.
    if (report.func_ptr != address_of(&kernel_entry)) {
      return static_cast<std::uint32_t>(logged(log_, [&] {
        return failure(Status::internal_error, "task {} of stream {} names {:#x}, which is not the plugin's entry",
                       report.task_id, report.stream_id, report.func_ptr);
      }));
    }
    this_thread_context().task_id = report.task_id;
    return run_kernel(report.fn_data);
  }

  std::uint32_t answer_dump(const queue::Report& report) noexcept {
    return static_cast<std::uint32_t>(dumped([&] { return dumper_.dump({report.stream_id, report.task_id}); }));
  }

  // What the stream is told of a dump.
  template <class Dump>
  Status dumped(const Dump& dump) noexcept {
    const Status status = logged(log_, dump);
    return continue_on_error_ ? Status::ok : status;
  }

  Outcome dump_once(const KernelLaunch& launch) {
    const Bytes parameter = launch.parameter();
    const auto arguments = mapping::OneShotArguments::parse(
        parameter.first(std::min(parameter.size(), sizeof(mapping::wire::OneShotArguments))));
    if (!arguments) {
      return failure(Status::invalid_param, "the arguments of {}: {}", launch.function, arguments.error().message());
    }
    const auto length = environment_.memory->read_u64(arguments->length_address());
    if (!length) return length.error().in(fmt::format("the length of the dump info for {}", launch.function));
    const capture::TaskKey carrier{launch.stream_id, static_cast<std::uint32_t>(this_thread_context().task_id)};
    return dumper_.dump_once(arguments->message_address(), *length, {nano_bases_(), launch.device.device, carrier},
                             [&] { return has_overflowed(launch.stream_id); });
  }

  bool has_overflowed(std::uint32_t stream_id) {
    if (overflowed_) return overflowed_(stream_id);
    if (!warned_of_overflow_.exchange(true)) {
      log_(Severity::warning, "a switch word asks for dumps on overflow, which this host cannot tell; none is written");
    }
    return false;
  }

  Host host_;
  Log log_;
  std::function<std::optional<capture::NanoBases>()> nano_bases_;
  std::function<bool(std::uint32_t)> overflowed_;
  std::atomic<bool> warned_of_overflow_ = false;
  bool continue_on_error_;
  capture::Environment environment_;
  capture::Dumper dumper_;
  AicpuTasks tasks_;
  Worker worker_;
};

// Set before the table is handed out, and never freed: the worker may outlive every destructor.
Service* service = nullptr;

std::uint32_t kernel_entry(void* cookie) noexcept { return service->run_kernel(address_of(cookie)); }

template <auto kCall, class... Args>
Status call_service(Args... args) noexcept {
  return logged(service->log(), [&] { return (service->*kCall)(args...); });
}

template <auto kCall, class... Args>
void call_tasks(Args... args) noexcept {
  logged(service->log(), [&] {
    (service->tasks().*kCall)(args...);
    return Outcome();
  });
}

constexpr abi::PluginApi kTable{
    .prepare_kernel = call_service<&Service::prepare_kernel>,
    .release_prepared_kernel = call_tasks<&AicpuTasks::release>,
    .stream_destroyed = call_tasks<&AicpuTasks::stream_destroyed>,
    .start_worker = call_service<&Service::start_worker>,
    .load_dump_info = call_service<&Service::load_dump_info>,
    .set_execute_timeout = call_tasks<&AicpuTasks::set_timeout>,
    .monitor_execution_timeout = call_tasks<&AicpuTasks::report_timeouts>,
};

}  // namespace

Status get_plugin_api(const abi::RuntimeHooks* hooks, const abi::PluginApi** api,
                      const ServiceOptions& options) noexcept {
  return logged(options.environment.log, [&]() -> Outcome {
    if (hooks == nullptr || api == nullptr) return {Status::invalid_param, "get_plugin_api: an argument is null"};
    if (hooks->struct_size < abi::RuntimeHooks::size_in_revision(1)) {
      return failure(Status::invalid_param, "get_plugin_api: hooks of {} bytes are too small", hooks->struct_size);
    }
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (service == nullptr) service = std::make_unique<Service>(*hooks, options).release();
    *api = &kTable;
    return {};
  });
}

Status get_plugin_api(const abi::RuntimeHooks* hooks, const abi::PluginApi** api) noexcept {
  try {
    return get_plugin_api(hooks, api, ServiceOptions());
  } catch (const std::bad_alloc&) {
    return Status::no_memory;
  }
}

}  // namespace datadump::worker
