#include "runtime/format/file_name.hpp"

#include <algorithm>
#include <climits>

namespace datadump {
namespace {

constexpr std::string_view kPartialPrefix = ".datadump-partial-";

// Control bytes and `separators` become underscores.
std::string flattened(std::string_view text, std::string_view separators) {
  std::string name(text);
  const auto is_unsafe = [&](char byte) {
    return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7F || std::ranges::count(separators, byte) > 0;
  };
  std::ranges::replace_if(name, is_unsafe, '_');
  return name;
}

}  // namespace

Result<std::string> dump_file_name(const DumpName& parts) {
  const std::string numbers = fmt::format(".{}.{}.{}", parts.task_id, parts.stream_id, parts.time_us);
  const std::size_t without_op_name = parts.op_type.size() + 1 + numbers.size();
  if (without_op_name > kMaxDumpNameSize) {
    return failure(Status::invalid_param, "an operator type of {} bytes leaves no room in a file name of {}",
                   parts.op_type.size(), kMaxDumpNameSize);
  }
  const std::size_t room = kMaxDumpNameSize - without_op_name;
  std::string_view op_name = parts.op_name;
  if (op_name.size() > room) op_name = op_name.substr(op_name.rfind('/') + 1, room);

  constexpr std::string_view kSeparators = " ./\\";
  return flattened(parts.op_type, kSeparators) + '.' + flattened(op_name, kSeparators) + numbers;
}

std::string model_directory(std::string_view dump_path, std::uint32_t model_id, std::string_view model_name) {
  if (model_name.empty() || model_name == "." || model_name == "..") model_name = "_";
  return fmt::format("{}{}{}/{}", dump_path, dump_path.ends_with('/') ? "" : "/", model_id,
                     flattened(model_name.substr(0, NAME_MAX), "/\\"));
}

std::string partial_file_name(std::uint64_t process_id, std::uint64_t serial) {
  return fmt::format("{}{}-{}", kPartialPrefix, process_id, serial);
}

bool is_partial_file_name(std::string_view name) { return name.starts_with(kPartialPrefix); }

}  // namespace datadump
