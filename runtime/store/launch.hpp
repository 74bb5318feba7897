// When a dump was made, and of which task, from its name alone. It is for choosing among a million files unread.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/format/file_name.hpp"
#include "runtime/format/overflow_record.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {

struct Launch {
  std::uint64_t time_us = 0;
  // With its stream. Absent for what is only a part of a task's dump: a slice, an array, an overflow record.
  std::optional<std::uint64_t> task = {};

  // For <type>.<name>.<task>.<stream>.<time>, whatever follows.
  static std::optional<Launch> in(std::string_view name) {
    consume_suffix(name, kStatisticsSuffix);
    std::array<std::string_view, 5> fields;
    for (std::string_view& field : fields) {
      field = name.substr(0, name.find('.'));
      name.remove_prefix(std::min(field.size() + 1, name.size()));
    }
    const auto task = parse_number<std::uint32_t>(fields[2]);
    const auto stream = parse_number<std::uint32_t>(fields[3]);
    const auto time = parse_number<std::uint64_t>(fields[4]);
    if (!task || !stream || !time) return std::nullopt;
    if (!name.empty() || fields[0] == kOverflowOpType) return Launch{*time};
    return Launch{*time, std::uint64_t{*stream} << 32 | *task};
  }
};

// From the first of some dumps to the last.
struct Period {
  std::uint64_t first_us = UINT64_MAX;
  std::uint64_t last_us = 0;

  void add(Period other) { *this = {std::min(first_us, other.first_us), std::max(last_us, other.last_us)}; }
  void add(std::uint64_t time_us) { add({time_us, time_us}); }
};

}  // namespace datadump::store
