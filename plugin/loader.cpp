#include "plugin/loader.hpp"

#include <cstring>

#include "runtime/support/shared_library.hpp"

namespace datadump::plugin {

Loader::Loader(const abi::RuntimeHooks& hooks, Options options) : hooks_(hooks), options_(std::move(options)) {
  hooks_.struct_size = static_cast<std::uint32_t>(abi::RuntimeHooks::size_in_revision(options_.revision));
}

RuntimeError Loader::load_dump_info(const void* dump_info, std::uint32_t length, abi::LoadFlag flag,
                                    const std::optional<Context>& context) {
  if (dump_info == nullptr || length == 0) return refuse(RuntimeError::invalid_value, "the dump info is null or empty");
  if (flag != abi::LoadFlag::standard) {
    return refuse(is_known(flag) ? RuntimeError::feature_not_support : RuntimeError::invalid_value,
                  fmt::format("dump info flag {} is {}; only flag 0 is supported", static_cast<std::uint32_t>(flag),
                              is_known(flag) ? "not for this plugin" : "unknown"));
  }
  if (!context) return refuse(RuntimeError::context_null, "dump info needs a current context");

  const std::lock_guard lock(mutex_);
  if (!ensure_open()) return RuntimeError::feature_not_support;
  if (api_.load_dump_info == nullptr) return refuse(RuntimeError::feature_not_support, "ABI revision 1 has no dumps");
  const abi::StartRequest start{.device_id = context->device_id, .ts_id = context->ts_id};
  if (const Status status = api_.start_worker(&start); status != Status::ok) return to_runtime_error(status);
  const abi::DumpInfoRequest request{
      .device_id = context->device_id, .ts_id = context->ts_id, .dump_info = dump_info, .length = length};
  return to_runtime_error(api_.load_dump_info(&request));
}

RuntimeError Loader::prepare_kernel(const abi::KernelRequest& request, abi::PreparedKernel& prepared) {
  const std::lock_guard lock(mutex_);
  if (!ensure_open()) return RuntimeError::feature_not_support;
  prepared = {};
  if (const Status status = api_.prepare_kernel(&request, &prepared); status != Status::ok)
    return to_runtime_error(status);
  const std::string_view fault = violation(prepared);
  if (fault.empty()) return RuntimeError::none;
  api_.release_prepared_kernel(prepared.task_cookie);
  return refuse(to_runtime_error(Status::internal_error),
                fmt::format("in the kernel that the plugin prepared, {}", fault));
}

void Loader::release_prepared_kernel(std::uint64_t task_cookie) {
  const std::lock_guard lock(mutex_);
  if (is_open_) api_.release_prepared_kernel(task_cookie);
}

void Loader::stream_destroyed(void* stream_handle) {
  const std::lock_guard lock(mutex_);
  if (is_open_) api_.stream_destroyed(stream_handle);
}

void Loader::set_execute_timeout(std::uint64_t microseconds) {
  const std::lock_guard lock(mutex_);
  timeout_us_ = microseconds;
  if (is_open_ && api_.set_execute_timeout != nullptr) api_.set_execute_timeout(timeout_us_);
}

void Loader::monitor_execution_timeout() {
  if (is_open_ && api_.monitor_execution_timeout != nullptr) api_.monitor_execution_timeout();
}

bool Loader::ensure_open() {
  if (std::exchange(tried_, true)) {
    if (!is_open_) options_.log(Severity::error, fmt::format("the plugin {} was refused earlier", options_.library));
    return is_open_;
  }
  const Outcome opened = open();
  if (!opened)
    options_.log(Severity::error, fmt::format("cannot use the plugin {}: {}", options_.library, opened.reason()));
  is_open_ = static_cast<bool>(opened);
  return is_open_;
}

Outcome Loader::open() {
  const auto library = SharedLibrary::open(options_.library, SharedLibrary::Symbols::global);
  if (!library) return library.error();
  const auto entry = library->find(abi::get_plugin_api.name);
  if (!entry) return entry.error();

  const abi::PluginApi* table = nullptr;
  const Status status = reinterpret_cast<decltype(abi::get_plugin_api)::Type*>(*entry)(&hooks_, &table);
  if (status != Status::ok || table == nullptr) {
    return failure(Status::not_supported, "it gave no table (status {})", static_cast<std::uint32_t>(status));
  }
  const std::size_t needed = abi::PluginApi::size_in_revision(options_.revision);
  if (table->struct_size < needed) {
    return failure(Status::not_supported, "its table has {} bytes, and ABI revision {} needs {}", table->struct_size,
                   options_.revision, needed);
  }
  std::memcpy(static_cast<void*>(&api_), table, needed);
  api_.struct_size = static_cast<std::uint32_t>(needed);
  if (const std::string_view fault = violation(api_); !fault.empty()) {
    return failure(Status::not_supported, "in its table, {}", fault);
  }
  if (api_.set_execute_timeout != nullptr) api_.set_execute_timeout(timeout_us_);
  return {};
}

RuntimeError Loader::refuse(RuntimeError error, std::string_view reason) const {
  options_.log(Severity::error, reason);
  return error;
}

}  // namespace datadump::plugin
