#include "runtime/format/statistics_csv.hpp"

#include <fmt/format.h>

namespace datadump {
namespace {

template <class Enum>
std::string_view label(Enum value) {
  const auto* row = describe(value);
  return row != nullptr ? row->label : "-";
}

std::string cell(const std::optional<Number>& number) {
  if (!number) return {};
  if (const double* real = std::get_if<double>(&*number)) return fmt::format("{:g}", *real);
  return std::visit([](auto integer) { return fmt::to_string(integer); }, *number);
}

std::string cells(const std::optional<Statistics>& statistics) {
  if (!statistics) return ",,,,,,";
  return fmt::format("{},{},{},{},{},{},{}", cell(statistics->max), cell(statistics->min), cell(statistics->mean),
                     statistics->count, statistics->nans, statistics->negative_infinities,
                     statistics->positive_infinities);
}

}  // namespace

std::string to_csv(const StatisticsRow& row) {
  return fmt::format("{},{},{},{},{},{},{}\n", row.side == Side::input ? "Input" : "Output", row.index, row.size,
                     label(row.data_type), label(row.format), fmt::join(row.shape, "x"), cells(row.statistics));
}

}  // namespace datadump
