#include "runtime/format/statistics_csv.hpp"

#include <array>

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

// One text for each Statistic.
using Cells = std::array<std::string, kStatistics.size()>;

// CANN puts the count after the mean in the standard selection, and first in any other.
std::string line(std::string front, std::string_view count, const Cells& cells, StatisticSet selected) {
  const Statistic after_count = selected == StatisticSet::standard() ? Statistic::nans : Statistic::max;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (kStatistics[i] == after_count) (front += ',') += count;
    if (selected.contains(kStatistics[i])) (front += ',') += cells[i];
  }
  return front += '\n';
}

}  // namespace

std::string statistics_header(StatisticSet selected) {
  return line(
      "Input/Output,Index,Data Size,Data Type,Format,Shape", "Count",
      {"Max Value", "Min Value", "Avg Value", "Nan Count", "Negative Inf Count", "Positive Inf Count", "l2norm"},
      selected);
}

std::string to_csv(const StatisticsRow& row, StatisticSet selected) {
  std::string front = fmt::format("{},{},{},{},{},{}", row.side == Side::input ? "Input" : "Output", row.index,
                                  row.size, label(row.data_type), label(row.format), fmt::join(row.shape, "x"));
  if (!row.statistics) return line(std::move(front), "", {}, selected);
  const Statistics& found = *row.statistics;
  return line(std::move(front), cell(found.count),
              {cell(found.max), cell(found.min), cell(found.mean), cell(found.nans), cell(found.negative_infinities),
               cell(found.positive_infinities), cell(row.l2_norm)},
              selected);
}

}  // namespace datadump
