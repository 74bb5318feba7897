#include "runtime/analysis/report/metric_columns.hpp"

#include <algorithm>

#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

MetricSet one_pass_metrics() {
  MetricSet metrics;
  for (std::size_t i = 0; i < metrics.size(); ++i) metrics[i] = kMetricColumns[i].value != nullptr;
  return metrics;
}

}  // namespace

Result<MetricSet> parse_metric_set(std::string_view text) {
  MetricSet metrics;
  for (const std::string_view item : split(text, ',')) {
    const std::string word = ascii_lowercase(trimmed(item));
    const auto* named = std::ranges::find(kMetricColumns, word,
                                          [](const MetricColumn& column) { return ascii_lowercase(column.name); });
    const std::size_t number = parse_number<std::size_t>(word).value_or(named - kMetricColumns.begin());
    if (word == "all" || word == "basic") {
      metrics |= word == "all" ? ~MetricSet() : one_pass_metrics();
    } else if (number < metrics.size()) {
      metrics.set(number);
    } else {
      return failure(Status::invalid_param,
                     "'{}' is not a metric; give all, basic, a number from 0 to {}, or a name such as {}", item,
                     metrics.size() - 1, kMetricColumns[0].name);
    }
  }
  return metrics;
}

bool needs_second_pass(const MetricSet& metrics) { return (metrics & ~one_pass_metrics()).any(); }

}  // namespace datadump::analysis
