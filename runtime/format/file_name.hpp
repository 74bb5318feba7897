// The names of dump files and of their directories.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/support/outcome.hpp"

namespace datadump {

// Without the suffix. It leaves room under NAME_MAX for what converters append.
inline constexpr std::size_t kMaxDumpNameSize = 219;
inline constexpr std::string_view kStatisticsSuffix = ".csv";

// The part of an FFTS+ operator that one context ran.
struct FftsSlice {
  std::uint32_t context_id = 0;
  std::uint32_t thread_id = 0;
  std::uint32_t device_id = 0;
};

struct DumpName {
  std::string_view op_type;
  std::string_view op_name;
  std::uint32_t task_id = 0;
  std::uint32_t stream_id = 0;
  std::uint64_t time_us = 0;  // since 1970
  std::optional<FftsSlice> slice{};
};

enum class NameStyle {
  // <op_type>.<op_name>.<task>.<stream>.<time>, and for a slice .4.<context>.<thread>.<device>
  classic,
  // The same within kMaxDumpNameSize: an operator's name that is too long loses its scope, then its end,
  // and a type that is too long by itself fails with invalid_param.
  shortened,
  // <op_type>.<op_name>.<task>.<local time>, with the time as YYYYMMDDhhmmssmmm
  exception,
  // exception_info.<stream>.<task>.<local time>
  brief_exception,
};

// In any style but `shortened`, the result may be too long for a file system.
Result<std::string> dump_file_name(const DumpName& parts, NameStyle style = NameStyle::shortened);

// A type or an operator's name as a file's name spells it, which is how names from all kinds of file can be compared.
std::string flat_name(std::string_view name);

// Any text as part of a file's name, with its dots and spaces kept. It cannot lead out of a directory.
std::string safe_file_name(std::string_view text);

// The least difference in time that gives another name.
constexpr std::uint64_t time_resolution_us(NameStyle style) {
  return style == NameStyle::exception || style == NameStyle::brief_exception ? 1000 : 1;
}

// <dump_path>/<model_id>/<model_name>, which holds a directory for each step. It is inside `dump_path`,
// whatever bytes the name has.
std::string model_directory(std::string_view dump_path, std::uint32_t model_id, std::string_view model_name);

// The same for classic files: <dump_path>[/<model_name>][/<model_id>]. An empty name is left out.
std::string classic_model_directory(std::string_view dump_path, std::string_view model_name,
                                    std::optional<std::uint32_t> model_id);

// <dump_path>/<YYYYMMDDhhmmss>/<device>, in local time: what an executor makes of the path that a user gave.
std::string run_directory(std::string_view dump_path, std::uint64_t time_us, std::uint32_t device_id);

// <path>/extra-info/data-dump/<device>
std::string exception_directory(std::string_view path, std::uint32_t device_id);

// The name of a file that is still being written, or whose writer was killed. Readers skip these.
std::string partial_file_name(std::uint64_t process_id, std::uint64_t serial);
bool is_partial_file_name(std::string_view name);

}  // namespace datadump
