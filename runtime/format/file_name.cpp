#include "runtime/format/file_name.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <ctime>

#include "runtime/format/exception_names.hpp"
#include "schema/dump_info.hpp"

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

std::string inside(std::string_view directory, std::string_view name) {
  return fmt::format("{}{}{}", directory, directory.ends_with('/') ? "" : "/", name);
}

// YYYYMMDDhhmmss
std::string local_time(std::uint64_t time_us) {
  const auto seconds = static_cast<std::time_t>(time_us / 1'000'000);
  std::tm time{};
  ::localtime_r(&seconds, &time);
  return fmt::format("{:04}{:02}{:02}{:02}{:02}{:02}", time.tm_year + 1900, time.tm_mon + 1, time.tm_mday, time.tm_hour,
                     time.tm_min, time.tm_sec);
}

std::string exception_file_name(const DumpName& parts, bool brief) {
  std::string name;
  if (brief) {
    name = fmt::format("{}.{}", kBriefExceptionName, parts.stream_id);
  } else {
    append_flattened<is_unsafe_in_field>(name, parts.op_type);
    append_flattened<is_unsafe_in_field>(name += '.', parts.op_name);
  }
  return fmt::format("{}.{}.{}{:03}", name, parts.task_id, local_time(parts.time_us), parts.time_us / 1000 % 1000);
}

}  // namespace

Result<std::string> dump_file_name(const DumpName& parts, NameStyle style) {
  if (style == NameStyle::exception || style == NameStyle::brief_exception) {
    return exception_file_name(parts, style == NameStyle::brief_exception);
  }
  const std::array numbers{fmt::format_int(parts.task_id), fmt::format_int(parts.stream_id),
                           fmt::format_int(parts.time_us)};
  std::string suffix;
  if (parts.slice) {
    suffix = fmt::format(".{}.{}.{}.{}", static_cast<int>(info::TaskType::fftsplus), parts.slice->context_id,
                         parts.slice->thread_id, parts.slice->device_id);
  }
  std::size_t without_op_name = parts.op_type.size() + 1 + suffix.size();
  for (const auto& number : numbers) without_op_name += 1 + number.size();
  std::string_view op_name = parts.op_name;
  if (style == NameStyle::shortened) {
    if (without_op_name > kMaxDumpNameSize) {
      return failure(Status::invalid_param, "an operator type of {} bytes leaves no room in a file name of {}",
                     parts.op_type.size(), kMaxDumpNameSize);
    }
    const std::size_t room = kMaxDumpNameSize - without_op_name;
    if (op_name.size() > room) op_name = op_name.substr(op_name.rfind('/') + 1, room);
  }

  std::string name;
  name.reserve(without_op_name + op_name.size() + kStatisticsSuffix.size());
  append_flattened<is_unsafe_in_field>(name, parts.op_type);
  append_flattened<is_unsafe_in_field>(name += '.', op_name);
  for (const auto& number : numbers) (name += '.') += view(number);
  name += suffix;
  return name;
}

std::string flat_name(std::string_view name) {
  std::string flat;
  append_flattened<is_unsafe_in_field>(flat, name);
  return flat;
}

std::string safe_file_name(std::string_view text) {
  std::string name;
  append_flattened<is_unsafe_in_path>(name, text);
  return name;
}

std::string model_directory(std::string_view dump_path, std::uint32_t model_id, std::string_view model_name) {
  if (model_name.empty() || model_name == "." || model_name == "..") model_name = "_";
  std::string path = inside(dump_path, fmt::format("{}/", model_id));
  append_flattened<is_unsafe_in_path>(path, model_name.substr(0, NAME_MAX));
  return path;
}

std::string classic_model_directory(std::string_view dump_path, std::string_view model_name,
                                    std::optional<std::uint32_t> model_id) {
  std::string path(dump_path);
  if (!model_name.empty())
    append_flattened<is_unsafe_in_field>(path = inside(path, ""), model_name.substr(0, NAME_MAX));
  if (model_id) path = inside(path, fmt::to_string(*model_id));
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

std::string run_directory(std::string_view dump_path, std::uint64_t time_us, std::uint32_t device_id) {
  return inside(dump_path, fmt::format("{}/{}", local_time(time_us), device_id));
}

std::string exception_directory(std::string_view path, std::uint32_t device_id) {
  return inside(path, fmt::format("{}/{}/{}", kExtraInfoDirectory, kExceptionDirectory, device_id));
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
