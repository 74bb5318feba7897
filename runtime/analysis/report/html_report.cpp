// The page of a comparison.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/analysis/report/discretion.hpp"
#include "runtime/analysis/report/explain.hpp"
#include "runtime/analysis/report/histograms.hpp"
#include "runtime/analysis/report/json_report.hpp"
#include "runtime/analysis/report/page.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/support/sources.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

constexpr std::size_t kHistogramsShown = 6;

// The culprit's; then mismatches before matches, by falling distance. Identical tensors have nothing to show,
// and a mask would squeeze all else into one bin.
std::vector<std::size_t> worst_rows(const Comparison& comparison) {
  std::vector<std::size_t> rows;
  for (std::size_t i = 0; i < comparison.rows.size(); ++i) {
    const Judgement& judgement = comparison.rows[i].judgement;
    const store::Tensor* golden = comparison.rows[i].pair.golden.tensor;
    if (golden == nullptr || !golden->storage.file) continue;  // a check keeps only the culprit's reference
    if (!judgement.metrics || judgement.metrics->finite_count == 0 || judgement.saturated_masks > 0) continue;
    if (judgement.metrics->max_absolute_error > 0 || judgement.metrics->misplaced > 0) rows.push_back(i);
  }
  std::ranges::stable_sort(rows, std::greater(), [&](std::size_t i) {
    const Row& row = comparison.rows[i];
    return std::tuple(comparison.culprit == i, row.judgement.verdict == Verdict::mismatch, row.is(store::Role::output),
                      row.judgement.deviation->rms);
  });
  rows.resize(std::min(rows.size(), kHistogramsShown));
  return rows;
}

void write_histogram(JsonWriter& json, std::string_view key, const Histogram& histogram) {
  json.key(key).object(
      [&] { json.field("low", histogram.low).field("high", histogram.high).field("counts", histogram.counts); });
}

// The numbers of a row's details, in the order of these names. Seven digits keep the page small.
constexpr std::array kNumberNames{"distance", "cosine", "max error",  "outside",    "mean error", "max relative error",
                                  "NaN",      "Inf",    "golden NaN", "golden Inf", "rtol",       "atol"};

void write_numbers(JsonWriter& json, const Judgement& judgement) {
  const auto real = [&](double value) {
    json.value(std::isfinite(value) ? *parse_number<double>(fmt::format("{:.7g}", value)) : value);
  };
  const Metrics& metrics = *judgement.metrics;
  for (const double each : {metrics.relative_euclidean_distance, metrics.cosine_similarity, metrics.max_absolute_error})
    real(each);
  json.value(judgement.outliers);
  for (const double each : {metrics.mean_absolute_error, metrics.max_relative_error}) real(each);
  json.value(metrics.actual.nans)
      .value(metrics.actual.infinities)
      .value(metrics.golden.nans)
      .value(metrics.golden.infinities);
  for (const double each : {judgement.tolerance.relative, judgement.tolerance.absolute}) real(each);
}

void write_name(JsonWriter& json, const Row& row) {
  json.field("op_name", row.op_name()).field("op_type", row.op_type()).field("slot", row.slot());
}

void write_table_row(JsonWriter& json, const Row& row, std::size_t number) {
  const Judgement& judgement = row.judgement;
  json.object([&] {
    write_name(json.field("number", number), row);
    json.field("place", store::place_text(*row.pair.subject().dump->place)).field("occurrence", row.occurrence);
    json.field("verdict", row.is_harmless ? "harmless" : name(judgement.verdict));
    json.field("reason", judgement.reason).field("shape", judgement.shape);
    json.key("sides").array([&] {
      for (const Operand& side : {row.pair.actual, row.pair.golden}) {
        json.array([&] {
          if (side.dump != nullptr)
            json.value(side.tensor != nullptr && side.tensor->storage.file ? *side.tensor->storage.file
                                                                           : *side.dump->file);
          if (side.tensor != nullptr) json.value(side.tensor->slot()).value(store::type_label(side.tensor->data_type));
        });
      }
    });
    if (judgement.metrics) json.key("numbers").array([&] { write_numbers(json, judgement); });
    if (!row.trace.empty()) write_trace(json, row.trace);
    if (!judgement.worst.empty()) write_worst_elements(json.key("worst"), judgement);
  });
}

class ComparePage {
 public:
  explicit ComparePage(const Comparison& comparison) : comparison_(comparison), rows_(comparison.rows) {
    if (comparison.diagnosis) subject_ = number_of(comparison.diagnosis->subject.row);
    for (const Suspect& suspect : comparison.suspects) suspects_.push_back(number_of(suspect.row));
  }

  void write(JsonWriter& json) const {
    write_answer(json, comparison_, Audience::anyone);
    json.field("subject_row", subject_).field("suspect_rows", suspects_).field("number_names", kNumberNames);
    if (const Row* row = explained_row(comparison_)) json.key("explained").object([&] { write_name(json, *row); });
    write_rules(json.key("rules"));
    if (comparison_.diagnosis) json.key("diagnosis").object([&] { write_diagnosis(json, *comparison_.diagnosis); });
    json.key("points").array([&] { write_points(json); });
    json.field("row_count", rows_.size()).key("rows").array([&] { write_table(json); });
  }

 private:
  // Absent if the filters hide it.
  [[nodiscard]] std::optional<std::size_t> number_of(const Row& row) const {
    const auto found =
        std::ranges::find(rows_, row.pair.actual.tensor, [](const Row& each) { return each.pair.actual.tensor; });
    return found != rows_.end() ? std::optional<std::size_t>(found - rows_.begin()) : std::nullopt;
  }

  void write_diagnosis(JsonWriter& json, const Diagnosis& diagnosis) const {
    const auto write_node = [&](const Row& row) {
      json.object([&] {
        write_name(json, row);
        json.field("number", number_of(row)).field("error", row.error());
      });
    };
    if (const auto& source = diagnosis.subject.row.pair.subject().dump->source)
      json.field("source", shareable_source(*source));
    json.field("input_error", diagnosis.subject.input_error).key("subject");
    write_node(diagnosis.subject.row);
    json.key("sources").array([&] { std::ranges::for_each(diagnosis.sources, write_node); });
    json.key("readers").array([&] { std::ranges::for_each(diagnosis.readers, write_node); });
    if (!diagnosis.pattern) return;
    const ErrorMap& map = diagnosis.pattern->map;
    json.key("map").object([&] {
      json.field("tensor_rows", map.tensor_rows).field("tensor_columns", map.tensor_columns);
      json.field("rows", map.rows).field("columns", map.columns).field("cells", map.cells);
    });
  }

  // An input repeats the output that it reads, so it is plotted only if it matters by itself.
  void write_points(JsonWriter& json) const {
    const bool has_outputs =
        std::ranges::any_of(rows_, [](const Row& row) { return row.is(store::Role::output) && row.error(); });
    std::vector<std::size_t> numbers;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rows_[i].error() && (rows_[i].is(store::Role::output) || !has_outputs || subject_ == i)) numbers.push_back(i);
    }
    const auto weight = [&](std::size_t i) {
      return std::tuple(subject_ == i, !rows_[i].is_harmless, *rows_[i].error());
    };
    for (const std::size_t i : points_to_plot(numbers, weight)) {
      const Row& row = rows_[i];
      json.array([&] {
        json.value(i)
            .value(row.error())
            .value(row.allowed_error)
            .value(row.is_harmless ? "harmless" : name(row.judgement.verdict));
      });
    }
  }

  // What the answer names, and the operators around it; then the rest by verdict, each in run order.
  void write_table(JsonWriter& json) const {
    constexpr std::size_t kNearby = 500;
    const auto urgency = [&](std::size_t i) {
      const Verdict verdict = rows_[i].judgement.verdict;
      return std::tuple(subject_ == i || std::ranges::count(suspects_, i) > 0,
                        subject_ && std::max(i, *subject_) - std::min(i, *subject_) < kNearby,
                        verdict == Verdict::error, verdict == Verdict::mismatch, verdict == Verdict::unpaired);
    };
    std::vector<std::size_t> wanted(rows_.size());
    std::iota(wanted.begin(), wanted.end(), 0);
    std::ranges::stable_sort(wanted, std::greater(), urgency);
    const auto write_row = [&](JsonWriter& to, std::size_t i) { write_table_row(to, rows_[i], i); };
    for (const std::size_t i : rows_that_fit(std::move(wanted), write_row)) write_row(json, i);
  }

  const Comparison& comparison_;
  const std::vector<Row>& rows_;
  std::optional<std::size_t> subject_;
  std::vector<std::optional<std::size_t>> suspects_;
};

}  // namespace

Outcome write_html(const std::filesystem::path& path, const Comparison& comparison, const store::Run& actual,
                   const store::Run& golden) {
  const SourceScope sources;
  add_to_sources(comparison);
  const std::array roots{actual.path, golden.path};
  std::vector<std::pair<std::size_t, Histograms>> histograms;
  for (const std::size_t row : worst_rows(comparison)) {
    auto counted = histograms_of(comparison.rows[row].pair, *comparison.rows[row].judgement.metrics);
    if (!counted) return counted.error();
    histograms.emplace_back(row, std::move(*counted));
  }

  JsonWriter json;
  json.object([&] {
    json.field("actual", actual.path.native()).field("golden", golden.path.native());
    ComparePage(comparison).write(json);
    write_messages(json, comparison.notes, comparison.errors, roots);
    json.key("histograms").array([&] {
      for (const auto& entry : histograms) {
        json.object([&] {
          write_name(json, comparison.rows[entry.first]);
          write_histogram(json, "actual", entry.second.actual);
          write_histogram(json, "golden", entry.second.golden);
          write_histogram(json, "errors", entry.second.errors);
        });
      }
    });
  });
  return write_page(path, Page::compare, json.take(), roots);
}

}  // namespace datadump::analysis
