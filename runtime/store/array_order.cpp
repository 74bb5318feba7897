#include "runtime/store/array_order.hpp"

#include <algorithm>
#include <filesystem>

namespace datadump::store {

std::string order_arrays(std::vector<Dump>& dumps) {
  if (dumps.size() < 2) return {};
  if (std::ranges::all_of(dumps, &Dump::is_member))
    return dumps[0].kind == FileKind::safetensors ? "the order of their bytes, which safetensors sorts by type and name"
                                                  : "";
  if (!std::ranges::all_of(dumps, &Dump::has_plain_name)) return {};
  const auto is_numbered = [](const Dump& dump) { return dump.name.find_first_of("0123456789") == 0; };
  if (std::ranges::all_of(dumps, is_numbered)) return "the order of the numbers that their names begin with";

  std::vector<std::pair<std::filesystem::file_time_type, std::size_t>> times;
  for (const Dump& dump : dumps) {
    std::error_code unreadable;  // whoever reads the file reports it
    times.emplace_back(std::filesystem::last_write_time(*dump.file, unreadable), times.size());
  }
  std::ranges::sort(times);
  if (times.front().first == times.back().first) return "the order of their names, since the files all have one time";
  std::vector<Dump> sorted;
  sorted.reserve(dumps.size());
  for (const auto& [time, number] : times) sorted.push_back(std::move(dumps[number]));
  dumps = std::move(sorted);
  return "the order in which the files were written, which a copy may have changed";
}

}  // namespace datadump::store
