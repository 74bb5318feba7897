// The service behind the plugin. A host can link it instead of loading the plugin, and then supply its
// own driver, memory, file system, clock and log.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "runtime/capture/capture.hpp"
#include "runtime/worker/driver.hpp"
#include "schema/plugin_abi.hpp"

namespace datadump::worker {

struct ServiceOptions {
  std::function<Result<Driver>()> driver = find_driver;
  // With a null `memory`: the process's own, and the driver's copy call for the rest.
  capture::Environment environment = {.memory = nullptr};
  // Asked at each load. Without bases, a dump info with NANO addresses is not supported.
  std::function<std::optional<capture::NanoBases>()> nano_bases = [] { return std::nullopt; };
  // Whether the device's overflow status is set for a stream. The ABI has no call for it, so without this a switch word
  // that asks for dumps on overflow gets none, and one warning.
  std::function<bool(std::uint32_t stream_id)> overflowed = nullptr;
  // Whether a failed dump is only logged, instead of failing its stream. By default DATADUMP_ON_ERROR decides.
  std::optional<bool> continue_on_error = std::nullopt;
};

// The plugin's entry point. There is one service in a process, made by the first call that succeeds from
// its hooks and options, and never destroyed. No thread starts yet. The table serves ABI revisions 1 to 3.
Status get_plugin_api(const abi::RuntimeHooks* hooks, const abi::PluginApi** api,
                      const ServiceOptions& options) noexcept;
Status get_plugin_api(const abi::RuntimeHooks* hooks, const abi::PluginApi** api) noexcept;

}  // namespace datadump::worker
