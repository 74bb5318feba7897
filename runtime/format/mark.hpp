// A mark is a small file that says that dumps are missing from its directory, or from the steps below it. Its text is
// the reason; on a full disk it may have none. While its writer holds a lock on it, the dumps are only late.
//
// Its name begins with a dot, and it lies beside the steps, where CANN's tools pass over it: they convert every file in
// a step, and take the greatest name beside the steps for the last one.
#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "runtime/support/text.hpp"

namespace datadump {

inline constexpr std::string_view kMarkPrefix = ".datadump-incomplete-";

constexpr bool is_mark(std::string_view name) { return name.starts_with(kMarkPrefix); }

// .datadump-incomplete-<time>-<owner>[@<directory>@<directory>...]
struct MarkName {
  std::uint64_t time_us = 0;  // of the first dump that it is about; 0 if it is about a copy
  std::string owner = {};     // tells marks of one time apart
  std::string below = {};     // the path to the directory that it stands for, if that could not be made

  [[nodiscard]] std::string text() const {
    std::string name = fmt::format("{}{}-{}", kMarkPrefix, time_us, owner);
    if (!below.empty() && name.size() + below.size() < NAME_MAX) name.append("/").append(below);
    std::ranges::replace(name, '/', '@');
    return name;
  }

  // For a name that is_mark().
  static MarkName parse(std::string_view name) {
    name.remove_prefix(kMarkPrefix.size());
    MarkName parsed{parse_number<std::uint64_t>(name.substr(0, name.find('-'))).value_or(0)};
    if (const std::size_t at = name.find('@'); at != std::string_view::npos) parsed.below = name.substr(at + 1);
    std::ranges::replace(parsed.below, '@', '/');
    return parsed;
  }
};

}  // namespace datadump
