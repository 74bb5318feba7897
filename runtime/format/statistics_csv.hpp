// The statistics file: a header, then one row for each tensor. No cell needs quoting.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/tensor/statistics.hpp"

namespace datadump {

enum class Side { input, output };

constexpr std::string_view name(Side side) { return side == Side::input ? "input" : "output"; }

inline constexpr std::string_view kStatisticsHeader =
    "Input/Output,Index,Data Size,Data Type,Format,Shape,Max Value,Min Value,Avg Value,Count,Nan Count,"
    "Negative Inf Count,Positive Inf Count\n";

struct StatisticsRow {
  Side side = Side::input;
  std::size_t index = 0;
  std::uint64_t size = 0;
  DataType data_type = DataType::undefined;
  Format format = Format::nd;
  std::span<const std::int64_t> shape;
  std::optional<Statistics> statistics;  // absent for a type that has none
};

// With its newline. Numbers do not depend on the locale.
std::string to_csv(const StatisticsRow& row);

}  // namespace datadump
