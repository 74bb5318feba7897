// The names of dump files and of their directories.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/support/outcome.hpp"

namespace datadump {

// Without the suffix. It leaves room under NAME_MAX for what converters append.
inline constexpr std::size_t kMaxDumpNameSize = 219;
inline constexpr std::string_view kStatisticsSuffix = ".csv";

struct DumpName {
  std::string_view op_type;
  std::string_view op_name;
  std::uint32_t task_id = 0;
  std::uint32_t stream_id = 0;
  std::uint64_t time_us = 0;  // since 1970
};

// <op_type>.<op_name>.<task>.<stream>.<time>. A name that is too long loses its scope, then its end;
// a type that is too long by itself fails with invalid_param.
Result<std::string> dump_file_name(const DumpName& parts);

// <dump_path>/<model_id>/<model_name>, which holds a directory for each step. It is inside `dump_path`,
// whatever bytes the name has.
std::string model_directory(std::string_view dump_path, std::uint32_t model_id, std::string_view model_name);

// The name of a file that is still being written, or whose writer was killed. Readers skip these.
std::string partial_file_name(std::uint64_t process_id, std::uint64_t serial);
bool is_partial_file_name(std::string_view name);

}  // namespace datadump
