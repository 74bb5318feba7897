#include "runtime/analysis/report/histograms.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/analysis/measure/pair_reader.hpp"

namespace datadump::analysis {
namespace {

constexpr std::size_t kHistogramBins = 48;
constexpr double kErrorDecades = 8;

void count_in(Histogram& histogram, double value) {
  const double place = (value / 2 - histogram.low / 2) / (histogram.high / 2 - histogram.low / 2) * kHistogramBins;
  ++histogram.counts[place >= 1 ? static_cast<std::size_t>(std::min(place, kHistogramBins - 1.0)) : 0];
}

}  // namespace

void Histograms::merge(const Histograms& other) {
  for (const auto part : {&Histograms::actual, &Histograms::golden, &Histograms::errors}) {
    std::ranges::transform((this->*part).counts, (other.*part).counts, (this->*part).counts.begin(), std::plus());
  }
}

Result<Histograms> histograms_of(const Pair& pair, const Metrics& metrics) {
  const auto reader = PairReader::open(pair);
  if (!reader) return reader.error();
  const Histogram values{metrics.min, metrics.max, std::vector<std::uint64_t>(kHistogramBins)};
  const double top =
      metrics.max_absolute_error > 0 ? std::ceil(std::log10(std::min(metrics.max_absolute_error, 1e308))) : 0;
  const Histograms empty{values, values, {top - kErrorDecades, top, values.counts}};
  return reader->pass(empty, [](Histograms& state, std::uint64_t, const Numbers& actual, const Numbers& golden) {
    for_each_block_as<double>(actual, golden, [&](std::size_t, std::span<double> a, std::span<double> g) {
      for (std::size_t i = 0; i < a.size(); ++i) {
        if (!std::isfinite(a[i]) || !std::isfinite(g[i])) continue;
        count_in(state.actual, a[i]);
        count_in(state.golden, g[i]);
        if (a[i] != g[i]) count_in(state.errors, std::log10(std::abs(a[i] - g[i])));
      }
    });
  });
}

}  // namespace datadump::analysis
