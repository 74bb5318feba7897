#include "runtime/format/file_name.hpp"

#include <algorithm>
#include <array>
#include <climits>

namespace datadump {
namespace {

constexpr std::string_view kPartialPrefix = ".datadump-partial-";

bool is_unsafe_in_path(char byte) {
  return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7F || byte == '/' || byte == '\\';
}

bool is_unsafe_in_field(char byte) { return is_unsafe_in_path(byte) || byte == '.' || byte == ' '; }

template <bool kIsUnsafe(char)>
void append_flattened(std::string& name, std::string_view text) {
  name.append(text);
  std::replace_if(name.end() - static_cast<std::ptrdiff_t>(text.size()), name.end(), kIsUnsafe, '_');
}

// Names are built by hand, in one allocation: beside the writing of a small file, formatting them shows.
std::string_view view(const fmt::format_int& number) { return {number.data(), number.size()}; }

}  // namespace

Result<std::string> dump_file_name(const DumpName& parts) {
  const std::array numbers{fmt::format_int(parts.task_id), fmt::format_int(parts.stream_id),
                           fmt::format_int(parts.time_us)};
  std::size_t without_op_name = parts.op_type.size() + 1;
  for (const auto& number : numbers) without_op_name += 1 + number.size();
  if (without_op_name > kMaxDumpNameSize) {
    return failure(Status::invalid_param, "an operator type of {} bytes leaves no room in a file name of {}",
                   parts.op_type.size(), kMaxDumpNameSize);
  }
  const std::size_t room = kMaxDumpNameSize - without_op_name;
  std::string_view op_name = parts.op_name;
  if (op_name.size() > room) op_name = op_name.substr(op_name.rfind('/') + 1, room);

  std::string name;
  name.reserve(without_op_name + op_name.size() + kStatisticsSuffix.size());
  append_flattened<is_unsafe_in_field>(name, parts.op_type);
  append_flattened<is_unsafe_in_field>(name += '.', op_name);
  for (const auto& number : numbers) (name += '.') += view(number);
  return name;
}

std::string model_directory(std::string_view dump_path, std::uint32_t model_id, std::string_view model_name) {
  if (model_name.empty() || model_name == "." || model_name == "..") model_name = "_";
  std::string path = fmt::format("{}{}{}/", dump_path, dump_path.ends_with('/') ? "" : "/", model_id);
  append_flattened<is_unsafe_in_path>(path, model_name.substr(0, NAME_MAX));
  return path;
}

std::string partial_file_name(std::uint64_t process_id, std::uint64_t serial) {
  std::string name;
  name.reserve(NAME_MAX);
  name.append(kPartialPrefix)
      .append(view(fmt::format_int(process_id)))
      .append(1, '-')
      .append(view(fmt::format_int(serial)));
  return name;
}

bool is_partial_file_name(std::string_view name) { return name.starts_with(kPartialPrefix); }

}  // namespace datadump
