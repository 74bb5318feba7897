// The one symbol through which a host reaches the plugin.
#include <string_view>
#include <type_traits>

#include "runtime/worker/service.hpp"

namespace abi_types = datadump::abi;

extern "C" [[gnu::visibility("default")]] datadump::Status RuntimeThreadAicpuGetPluginApi(
    const abi_types::RuntimeHooks* hooks, const abi_types::PluginApi** api) {
  return datadump::worker::get_plugin_api(hooks, api);
}

static_assert(std::string_view(abi_types::get_plugin_api.name) == "RuntimeThreadAicpuGetPluginApi");
static_assert(std::is_same_v<decltype(RuntimeThreadAicpuGetPluginApi), decltype(abi_types::get_plugin_api)::Type>);
