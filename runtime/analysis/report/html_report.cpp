// The page is the files in page/, with the comparison as JSON in between.
#include <algorithm>
#include <cmath>

#include "runtime/analysis/report/report.hpp"
#include "runtime/report_page.hpp"
#include "runtime/support/output_file.hpp"

namespace datadump::analysis {
namespace {

constexpr std::size_t kHistogramsShown = 6;

// The culprit's; then mismatches before matches, by falling distance. Identical tensors have nothing to show,
// and a mask would squeeze all else into one bin.
std::vector<std::size_t> worst_rows(const Comparison& comparison) {
  std::vector<std::size_t> rows;
  for (std::size_t i = 0; i < comparison.rows.size(); ++i) {
    const Judgement& judgement = comparison.rows[i].judgement;
    if (!judgement.distance || judgement.metrics->finite_count == 0 || judgement.saturated_masks > 0) continue;
    if (judgement.metrics->max_absolute_error > 0 || judgement.metrics->misplaced > 0) rows.push_back(i);
  }
  std::ranges::stable_sort(rows, std::greater(), [&](std::size_t i) {
    const Row& row = comparison.rows[i];
    return std::tuple(comparison.culprit == i, row.judgement.verdict == Verdict::mismatch, row.is(store::Role::output),
                      row.judgement.distance);
  });
  rows.resize(std::min(rows.size(), kHistogramsShown));
  return rows;
}

void write_histogram(JsonWriter& json, std::string_view key, const Histogram& histogram) {
  json.key(key).object(
      [&] { json.field("low", histogram.low).field("high", histogram.high).field("counts", histogram.counts); });
}

}  // namespace

Outcome write_html(const std::filesystem::path& path, const Comparison& comparison, const store::Run& actual,
                   const store::Run& golden) {
  std::vector<std::pair<std::size_t, Histograms>> histograms;
  for (const std::size_t row : worst_rows(comparison)) {
    auto counted = histograms_of(comparison.rows[row].pair, *comparison.rows[row].judgement.metrics);
    if (!counted) return counted.error();
    histograms.emplace_back(row, std::move(*counted));
  }

  JsonWriter json;
  json.object([&] {
    json.field("actual", actual.path.native()).field("golden", golden.path.native());
    json.field("culprit_row", comparison.culprit).field("first_mismatch_row", comparison.first_mismatch);
    write_json_fields(json, comparison);
    json.key("histograms").array([&] {
      for (const auto& entry : histograms) {
        json.object([&] {
          json.field("row", entry.first);
          write_histogram(json, "actual", entry.second.actual);
          write_histogram(json, "golden", entry.second.golden);
          write_histogram(json, "errors", entry.second.errors);
        });
      }
    });
  });
  return write_whole_file(path, bytes_of(fmt::format("{}{}{}", kPageBeforeData, json.take(), kPageAfterData)));
}

}  // namespace datadump::analysis
