// The statistics file: a header, then one row for each tensor. No cell needs quoting.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/tensor/statistics.hpp"

namespace datadump {

enum class Side { input, output };

constexpr std::string_view name(Side side) { return side == Side::input ? "input" : "output"; }

// The columns that can be selected, in the order of the file.
enum class Statistic { max, min, mean, nans, negative_infinities, positive_infinities, l2_norm };

inline constexpr std::array kStatistics{Statistic::max,
                                        Statistic::min,
                                        Statistic::mean,
                                        Statistic::nans,
                                        Statistic::negative_infinities,
                                        Statistic::positive_infinities,
                                        Statistic::l2_norm};

class StatisticSet {
 public:
  // All but the L2 norm.
  static constexpr StatisticSet standard() {
    StatisticSet set;
    set.bits_ = bit(Statistic::l2_norm) - 1;
    return set;
  }

  constexpr void insert(Statistic statistic) { bits_ |= bit(statistic); }
  [[nodiscard]] constexpr bool contains(Statistic statistic) const { return (bits_ & bit(statistic)) != 0; }
  bool operator==(const StatisticSet&) const = default;

 private:
  static constexpr unsigned bit(Statistic statistic) { return 1U << static_cast<unsigned>(statistic); }

  unsigned bits_ = 0;
};

struct StatisticsRow {
  Side side = Side::input;
  std::size_t index = 0;
  std::uint64_t size = 0;
  DataType data_type = DataType::undefined;
  Format format = Format::nd;
  std::span<const std::int64_t> shape;
  std::optional<Statistics> statistics{};  // absent for a type that has none
  std::optional<double> l2_norm{};
};

// Each is one line, with its newline. Numbers do not depend on the locale.
std::string statistics_header(StatisticSet selected = StatisticSet::standard());
std::string to_csv(const StatisticsRow& row, StatisticSet selected = StatisticSet::standard());

}  // namespace datadump
