// The names of the files in which a host saves the debug records of kernels. They lie beside dumps, but are none.
#pragma once

#include <string_view>

namespace datadump {

inline constexpr std::string_view kKernelFilePrefix = "asc_kernel_data_";
inline constexpr std::string_view kKernelFileSuffix = ".bin";

constexpr bool is_kernel_file_name(std::string_view name) {
  return name.starts_with(kKernelFilePrefix) && name.ends_with(kKernelFileSuffix);
}

}  // namespace datadump
