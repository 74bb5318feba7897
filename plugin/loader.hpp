// The host's side of the plugin ABI.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/support/log.hpp"
#include "runtime/support/outcome.hpp"
#include "schema/plugin_abi.hpp"

namespace datadump::plugin {

// The device that the calling thread works on.
struct Context {
  std::uint32_t device_id = 0;
  std::uint32_t ts_id = 0;
};

// Opens a plugin when it is first needed, checks its table, and makes the calls as the ABI asks: one at a
// time, but for the monitor's. Results are the runtime's error codes; each refusal is logged with its reason.
// A plugin that cannot be opened makes every call feature_not_support from then on.
class Loader {
 public:
  struct Options {
    std::string library = abi::kLibrary;  // searched for as by dlopen
    // The host's ABI revision. A plugin with a smaller table is refused, and later entries are not called.
    unsigned revision = 3;
    Log log = log_to_stderr;
  };

  // The loader sets the hooks' size. What they point at must live until the plugin's worker has ended.
  Loader(const abi::RuntimeHooks& hooks, Options options);

  RuntimeError load_dump_info(const void* dump_info, std::uint32_t length, abi::LoadFlag flag,
                              const std::optional<Context>& context);
  RuntimeError prepare_kernel(const abi::KernelRequest& request, abi::PreparedKernel& prepared);

  // These do not open the plugin. A timeout set before that is passed on when it opens.
  void release_prepared_kernel(std::uint64_t task_cookie);
  void stream_destroyed(void* stream_handle);
  void set_execute_timeout(std::uint64_t microseconds);
  void monitor_execution_timeout();

 private:
  // Both expect `mutex_` to be held.
  bool ensure_open();
  Outcome open();

  RuntimeError refuse(RuntimeError error, std::string_view reason) const;

  abi::RuntimeHooks hooks_;
  Options options_;

  std::mutex mutex_;
  bool tried_ = false;
  std::atomic<bool> is_open_ = false;
  abi::PluginApi api_;  // entries beyond the host's revision stay null
  std::uint64_t timeout_us_ = abi::kDefaultTimeoutUs;
};

}  // namespace datadump::plugin
