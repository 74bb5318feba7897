#include "runtime/store/names.hpp"

#include <algorithm>
#include <span>

#include "runtime/format/exception_names.hpp"
#include "runtime/support/text.hpp"
#include "schema/dump_info.hpp"

namespace datadump::store {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::uint64_t kFftsTaskType = static_cast<std::uint64_t>(info::TaskType::fftsplus);

std::optional<std::uint64_t> whole_number(std::string_view text) { return parse_number<std::uint64_t>(text); }
bool is_number(std::string_view text) { return whole_number(text).has_value(); }

std::string dotted(Words fields) { return fmt::format("{}", fmt::join(fields, ".")); }

// Reads what follows <time>/<device>: a name, an id and a step, of which each may be missing. Executors on the host
// put a process in front and a worker before the step.
bool read_below_device(Words words, Place& place) {
  if (!words.empty() && words[0].starts_with("pid") && is_number(words[0].substr(3))) words = words.subspan(1);
  const bool named = !words.empty() && (!is_number(words[0]) || words.size() > 2);
  const Words numbers = words.subspan(named ? 1 : 0);
  if (numbers.size() > 3 || !std::ranges::all_of(numbers, is_number)) return false;
  if (named) place.model = words[0];
  if (!numbers.empty()) place.model_id = whole_number(numbers.front());
  if (numbers.size() > 1) place.step = whole_number(numbers.back());
  return true;
}

// Fills `place` from the end of a path, and returns how many words that took.
std::size_t read_place(Words words, std::size_t below_root, bool may_be_nano, Place& place) {
  const auto word = [&](std::size_t from_end) {
    return from_end <= words.size() ? words[words.size() - from_end] : "";
  };
  const auto number = [&](std::size_t from_end) { return whole_number(word(from_end)); };

  for (std::size_t time = 2; time <= words.size(); ++time) {
    if (!is_clock_time(word(time)) || !number(time - 1) || !read_below_device(words.last(time - 2), place)) continue;
    place.device = number(time - 1);
    if (place.step || time >= below_root || !number(time + 1)) return time;
    place.step = number(time + 1);  // as MindSpore has it
    return time + 1;
  }
  if (std::string_view device = word(1); consume_prefix(device, "device_") && word(2).starts_with("dump_tensor")) {
    place.device = whole_number(device);  // PyPTO's, below a directory that is named after a process
    return 2;
  }
  const std::size_t below_rank = is_msprobes_tensor_directory(word(1)) ? 1 : 0;
  if (std::string_view step = word(below_rank + 2), rank = word(below_rank + 1);
      consume_prefix(step, "step") && is_number(step) && is_msprobes_rank_directory(rank)) {
    place.step = whole_number(step);
    if (consume_prefix(rank, "rank")) place.device = whole_number(rank);
    return below_rank + 2;
  }
  if (std::string_view rank = word(1); is_msprobes_tensor_directory(word(2)) && is_msprobes_rank_directory(rank)) {
    if (consume_prefix(rank, "rank")) place.device = whole_number(rank);  // of an ACL graph's step that has not ended
    return 1;
  }
  if (!number(1)) return 0;
  if (word(2) == kExceptionDirectory) {
    place.device = number(1);
    return 2;
  }
  if (number(3) && (may_be_nano || !number(2))) {
    place.model = word(2);
    (may_be_nano ? place.model_id : place.device) = number(3);
    (may_be_nano ? place.step : place.model_id) = number(1);
    return 3;
  }
  place.step = number(1);
  if (!number(2)) return 1;
  place.model_id = number(2);
  place.model = word(3);
  place.device = number(4);
  return place.device ? 4 : 3;
}

}  // namespace

std::optional<Dump> parse_dump_name(std::string_view name) {
  const auto fields = split(name, '.');
  const auto id = [&](std::size_t field) { return parse_number<std::uint32_t>(fields[field]); };
  const std::size_t count = fields.size();
  if ((count != 4 && count != 5 && count != 9) || fields[0].empty()) return std::nullopt;
  if (!std::all_of(fields.begin() + 2, fields.end(), is_number)) return std::nullopt;

  Dump dump{.name = std::string(name), .op_type = std::string(fields[0]), .op_name = std::string(fields[1])};
  dump.task_id = id(2);
  dump.stream_id = count > 4 ? id(3) : std::nullopt;
  dump.time_us = *whole_number(fields[count > 4 ? 4 : 3]);
  if (count == 4 && fields[0] == kBriefExceptionName) {
    dump.stream_id = id(1);
    dump.op_name = kBriefExceptionName;
  }
  if (count == 9 && whole_number(fields[5]) == kFftsTaskType) {
    dump.context_id = id(6);
    dump.thread_id = id(7);
  }
  return dump;
}

Dump parse_tensor_name(std::string_view name) {
  const auto all_fields = split(name, '.');
  const Words fields(all_fields);

  // A converted file: <dump name>.<input or output>.<index>, and perhaps its shape or its format.
  // MindSpore's have both the format and the type.
  for (std::size_t at = fields.size() < 3 ? fields.size() : std::max<std::size_t>(fields.size(), 5) - 4;
       at + 1 < fields.size(); ++at) {
    const auto role = ddgen::from_name<Role>(fields[at]);
    const auto index = parse_number<std::uint32_t>(fields[at + 1]);
    if (!role || !index) continue;
    const std::string stem = dotted(fields.first(at));
    auto dump = parse_dump_name(stem);
    if (!dump && is_number(fields.back()) && at + 2 < fields.size()) continue;  // a golden file after all
    if (!dump && at + 3 < fields.size()) continue;
    if (!dump) dump = Dump{.name = stem, .op_name = stem};
    dump->tensors.push_back({.role = *role, .index = *index});
    dump->tensors[0].geometry.format = format_from_label(fields.back()).value_or(Format::nd);
    return std::move(*dump);
  }

  // A golden file: <name>.<output index>.<time>, of which the last or both may be missing.
  Dump dump{.name = std::string(name), .tensors = {Tensor{}}};
  const auto index_at = [&](std::size_t from_end) {
    return from_end < fields.size() ? parse_number<std::uint32_t>(fields[fields.size() - from_end]) : std::nullopt;
  };
  const std::size_t numbers = index_at(2) && is_number(fields.back()) ? 2 : index_at(1) ? 1 : 0;
  if (numbers > 0) dump.tensors[0].index = *index_at(numbers);
  if (numbers > 1) dump.time_us = *whole_number(fields.back());
  dump.op_name = dotted(fields.first(fields.size() - numbers));
  return dump;
}

bool is_clock_time(std::string_view word) { return word.size() == 14 && is_number(word); }

bool is_msprobes_rank_directory(std::string_view name) {
  return name.starts_with("rank") || ((consume_prefix(name, "proc") || consume_prefix(name, "pid")) && is_number(name));
}

bool is_msprobes_tensor_directory(std::string_view name) {
  return name == kMsprobeTensorDirectory || name == "tensor_data";
}

Place parse_place(const std::filesystem::path& root, std::string_view directory, bool may_be_nano) {
  const auto words_of = [](std::string_view path) {
    auto parts = split(path, '/');
    std::erase(parts, "");
    return parts;
  };
  const std::string path = fmt::format("{}/{}", root.native(), directory);
  const auto words = words_of(path);
  const std::size_t below_root = words_of(directory).size();

  Place place{.directory = std::string(directory)};
  const std::size_t explained = std::min(read_place(words, below_root, may_be_nano, place), below_root);
  for (const std::string_view word : Words(words).last(below_root).first(below_root - explained)) {
    if (!is_clock_time(word)) place.prefix.append(place.prefix.empty() ? "" : "/").append(word);
  }
  return place;
}

}  // namespace datadump::store
