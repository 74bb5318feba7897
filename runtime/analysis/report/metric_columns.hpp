// The metrics under the names and numbers that msaccucmp gives them.
#pragma once

#include <array>
#include <bitset>
#include <string_view>

#include "runtime/support/outcome.hpp"
#include "runtime/tensor/metrics.hpp"

namespace datadump::analysis {

struct MetricColumn {
  std::string_view name;
  std::string_view json_key;
  double Metrics::*value;  // null for the two that are in the Distribution
};

inline constexpr std::size_t kDivergenceColumn = 4;
inline constexpr std::array<MetricColumn, 10> kMetricColumns{{
    {"CosineSimilarity", "cosine_similarity", &Metrics::cosine_similarity},
    {"MaxAbsoluteError", "max_absolute_error", &Metrics::max_absolute_error},
    {"AccumulatedRelativeError", "accumulated_relative_error", &Metrics::accumulated_relative_error},
    {"RelativeEuclideanDistance", "relative_euclidean_distance", &Metrics::relative_euclidean_distance},
    {"KullbackLeiblerDivergence", "kl_divergence", nullptr},
    {"StandardDeviation", "", nullptr},
    {"MeanAbsoluteError", "mean_absolute_error", &Metrics::mean_absolute_error},
    {"RootMeanSquareError", "root_mean_square_error", &Metrics::root_mean_square_error},
    {"MaxRelativeError", "max_relative_error", &Metrics::max_relative_error},
    {"MeanRelativeError", "mean_relative_error", &Metrics::mean_relative_error},
}};

using MetricSet = std::bitset<kMetricColumns.size()>;

// "all", "basic" for those of one pass, or names and numbers separated by commas.
Result<MetricSet> parse_metric_set(std::string_view text);
bool needs_second_pass(const MetricSet& metrics);

}  // namespace datadump::analysis
