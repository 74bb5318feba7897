// The one symbol through which a host reaches the plugin.
#include <unwind.h>

#include <string_view>
#include <type_traits>

#include "runtime/worker/service.hpp"

namespace abi_types = datadump::abi;

namespace {

// The portable plugin has an unwinder of its own, which sets itself up at its first use. A kernel's exception is
// raised by the host's unwinder, and ours would abort if it were asked to land that before then.
[[gnu::constructor]] void set_up_unwinder() {
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] datadump::Status RuntimeThreadAicpuGetPluginApi(
    const abi_types::RuntimeHooks* hooks, const abi_types::PluginApi** api) {
  return datadump::worker::get_plugin_api(hooks, api);
}

static_assert(std::string_view(abi_types::get_plugin_api.name) == "RuntimeThreadAicpuGetPluginApi");
static_assert(std::is_same_v<decltype(RuntimeThreadAicpuGetPluginApi), decltype(abi_types::get_plugin_api)::Type>);
