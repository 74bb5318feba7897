#include "runtime/analysis/blame/judgement.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/analysis/blame/masks.hpp"
#include "runtime/analysis/pairing/alignment.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using store::Tensor;
using store::TensorReader;

constexpr double kPrintedPrecision = 1e-5;  // a statistics file has six digits
constexpr std::size_t kHistogramBins = 48;
constexpr double kErrorDecades = 8;

// Both tensors of an aligned pair, open.
class PairReader {
 public:
  static Result<PairReader> open(const Pair& pair, const Alignment& alignment) {
    auto actual = TensorReader::open(*pair.actual.tensor, alignment.actual);
    if (!actual) return actual.error();
    auto golden = TensorReader::open(*pair.golden.tensor, alignment.golden);
    if (!golden) return golden.error();
    return PairReader(std::move(*actual), std::move(*golden));
  }

  [[nodiscard]] std::size_t parts() const { return parts_of(actual_.type())->count; }

  // add(state, first, actual, golden) gets the Numbers from number `first` on.
  template <class State, class Add>
  Result<State> pass(const State& empty, Add add) const {
    return store::fold(
        std::array{&actual_, &golden_}, empty, [&](State& state, std::uint64_t first, const auto& chunks) {
          add(state, first * parts(), Numbers(actual_.type(), chunks[0]), Numbers(golden_.type(), chunks[1]));
        });
  }
  template <class State>
  Result<State> pass(const State& empty) const {
    return pass(empty, [](State& state, std::uint64_t, const Numbers& a, const Numbers& g) { state.add(a, g); });
  }

 private:
  PairReader(TensorReader actual, TensorReader golden) : actual_(std::move(actual)), golden_(std::move(golden)) {}

  TensorReader actual_;
  TensorReader golden_;
};

Numbers as_numbers(const std::vector<double>& values) { return {DataType::float64, std::as_bytes(std::span(values))}; }

// The elements that a verdict rests on: all, or all but the masks.
struct Evidence {
  Metrics metrics;
  std::optional<Masks> masks = {};
  std::uint64_t saturated_masks = 0;
};

Result<Evidence> without_masks(const PairReader& reader, const Masks& masks) {
  struct Rest {
    MetricsAccumulator sums;
    std::uint64_t saturated = 0;

    void merge(const Rest& other) {
      sums.merge(other.sums);
      saturated += other.saturated;
    }
  };
  const auto rest = reader.pass(Rest(), [&](Rest& state, std::uint64_t, const Numbers& actual, const Numbers& golden) {
    const Masks::Blanked blanked = masks.blank(actual, golden);
    state.sums.add(as_numbers(blanked.actual), as_numbers(blanked.golden));
    state.saturated += blanked.saturated;
  });
  if (!rest) return rest.error();
  return Evidence{rest->sums.result(), masks, rest->saturated};
}

Result<Evidence> default_evidence(const PairReader& reader, const Metrics& metrics, Masks masks) {
  if (!masks.may_be_in(metrics)) return Evidence{metrics};
  auto evidence = without_masks(reader, masks);
  if (!evidence || Masks::stand_out_from(evidence->metrics)) return evidence;
  if (evidence->saturated_masks == 0) return Evidence{metrics};
  masks.keep_only_saturated();
  return without_masks(reader, masks);
}

Result<OutlierAccumulator> outliers_of(const PairReader& reader, const Evidence& evidence, const Tolerance& tolerance) {
  if (!evidence.masks) return reader.pass(OutlierAccumulator(tolerance), std::mem_fn(&OutlierAccumulator::add));
  return reader.pass(OutlierAccumulator(tolerance), [&](auto& state, std::uint64_t first, auto actual, auto golden) {
    const Masks::Blanked blanked = evidence.masks->blank(actual, golden);
    state.add(first, as_numbers(blanked.actual), as_numbers(blanked.golden));
  });
}

Tolerance tolerance_of(const Criteria& criteria, const Precision& precision, double golden_size) {
  if (criteria.absolute) return {criteria.relative.value_or(0), *criteria.absolute};
  return tolerance_for(criteria.relative ? Precision{*criteria.relative, 0} : precision, golden_size);
}

// Narrow integers cannot be meant to equal fractions. They have a scale, which no dump records.
bool looks_quantised(const Pair& pair, const std::vector<Outlier>& outliers) {
  const DataTypeRow& type = *parts_of(store::element_type(*pair.actual.tensor))->type;
  return is_integer(*type.encoding) && type.bits <= 8 && type.value != DataType::boolean &&
         std::ranges::any_of(outliers, [](const Outlier& outlier) {
           const double* golden = std::get_if<double>(&outlier.golden);
           return golden != nullptr && std::isfinite(*golden) && *golden != std::trunc(*golden);
         });
}

std::string mismatch_reason(const Judgement& judgement, const Metrics& metrics) {
  std::vector<std::string> parts;
  if (metrics.misplaced > 0)
    parts.push_back(fmt::format("NaN or Inf differs in {}", counted(metrics.misplaced, "place")));
  if (judgement.outliers > metrics.misplaced) {
    parts.push_back(fmt::format("{} of {} outside the tolerance", judgement.outliers - metrics.misplaced,
                                counted(metrics.count, "value")));
  }
  if (!judgement.reason.empty()) parts.push_back(judgement.reason);
  return fmt::format("{}", fmt::join(parts, "; "));
}

Result<Judgement> judge_elements(const Pair& pair, const Precision& precision, const Criteria& criteria) {
  const auto alignment = align(pair);
  if (!alignment)
    return Judgement{Verdict::mismatch, alignment.error().reason(),
                     store::logical_layout(*pair.actual.tensor).layout.shape()};
  const auto reader = PairReader::open(pair, *alignment);
  if (!reader) return reader.error();
  const auto sums = reader->pass(MetricsAccumulator());
  if (!sums) return sums.error();

  const Layout& shaped = pair.actual.tensor->has_shape ? alignment->actual : alignment->golden;
  Judgement judgement{Verdict::match, alignment->note, shaped.shape(), sums->result()};
  Metrics& metrics = *judgement.metrics;
  if (criteria.with_distribution) {
    const auto distribution = reader->pass(DistributionAccumulator(*sums));
    if (!distribution) return distribution.error();
    metrics.distribution = distribution->result();
  }

  const auto evidence = criteria.are_given()
                            ? Evidence{metrics}
                            : default_evidence(*reader, metrics, Masks(precision, pair.golden.tensor->data_type));
  if (!evidence) return evidence.error();
  const Metrics& judged = evidence->metrics;
  judgement.saturated_masks = evidence->saturated_masks;
  const bool underflows = judged.max_absolute_error > 0 && judged.max_absolute_error <= precision.floor;
  const bool only_masks = evidence->masks && judged.finite_count == 0;
  if (!underflows && !only_masks) judgement.distance = judged.relative_euclidean_distance;
  judgement.tolerance = criteria.are_given() ? tolerance_of(criteria, precision, judged.golden_root_mean_square)
                                             : default_tolerance(precision, judged);

  // Most tensors that match are known to without another look.
  if (judged.misplaced == 0 && judged.max_absolute_error <= judgement.tolerance.absolute) return judgement;
  const auto outliers = outliers_of(*reader, *evidence, judgement.tolerance);
  if (!outliers) return outliers.error();
  judgement.outliers = outliers->count();
  if (judgement.outliers == 0) return judgement;
  if (looks_quantised(pair, outliers->worst()))
    return Judgement{Verdict::unpaired, std::string(kQuantisedAgainstFloat), judgement.shape};

  for (const Outlier& outlier : outliers->worst()) {
    judgement.worst.push_back({shaped.coordinates(outlier.index / reader->parts()), outlier.actual, outlier.golden});
  }
  judgement.verdict = Verdict::mismatch;
  judgement.reason = mismatch_reason(judgement, judged);
  return judgement;
}

// Statistics can show that two tensors differ, but not that they are the same.
Result<Judgement> judge_statistics(const Pair& pair, Precision precision, const Criteria& criteria) {
  const Tensor& ours = *pair.actual.tensor;
  const Tensor& theirs = *pair.golden.tensor;
  const auto actual = store::statistics_of(ours);
  if (!actual) return actual.error();
  const auto golden = store::statistics_of(theirs);
  if (!golden) return golden.error();
  if (!*actual || !*golden)
    return Judgement{Verdict::unpaired, "one side has neither elements nor statistics", ours.geometry.shape};
  const Statistics& a = **actual;
  const Statistics& g = **golden;

  const auto real = [](const std::optional<Number>& number) {
    return number ? std::optional(std::visit([](auto value) { return static_cast<double>(value); }, *number))
                  : std::nullopt;
  };
  const double size = std::max(std::abs(real(g.min).value_or(0)), std::abs(real(g.max).value_or(0)));
  const Tolerance tolerance = tolerance_of(criteria, precision, std::isfinite(size) ? size : 0);
  std::vector<std::string> differences;
  std::size_t compared = 0;
  const auto check = [&](std::string_view what, std::optional<double> x, std::optional<double> y,
                         const Tolerance& within) {
    if (!x || !y) return;
    ++compared;
    const bool differ = std::isfinite(*x - *y) ? std::abs(*x - *y) > within.absolute + within.relative * std::abs(*y)
                                               : is_misplaced(*x, *y);
    if (differ) differences.push_back(fmt::format("{} {:g} against {:g}", what, *x, *y));
  };
  if (ours.counts_known && theirs.counts_known) {
    check("NaN count", real(a.nans), real(g.nans), {});
    check("-Inf count", real(a.negative_infinities), real(g.negative_infinities), {});
    check("+Inf count", real(a.positive_infinities), real(g.positive_infinities), {});
  }
  // Padding that only one side has would be in its extremes and its mean.
  const bool padded = a.count != g.count && (store::may_include_padding(ours) || store::may_include_padding(theirs));
  if (!padded) {
    const Tolerance printed{std::max(tolerance.relative, kPrintedPrecision), tolerance.absolute};
    const Tolerance& of_extremes = precision.relative > 0 ? printed : tolerance;
    if (a.count != g.count) check("count", real(a.count), real(g.count), {});
    check("min", real(a.min), real(g.min), of_extremes);
    check("max", real(a.max), real(g.max), of_extremes);
    check("mean", a.mean, g.mean, printed);
  }
  if (compared == 0)
    return Judgement{Verdict::unpaired, "the two sides have no statistic in common", ours.geometry.shape};
  const std::string how = padded ? "only the counts of NaN and Inf were compared" : "only statistics were compared";
  return Judgement{.verdict = differences.empty() ? Verdict::match : Verdict::mismatch,
                   .reason = differences.empty() ? how : fmt::format("{}; {}", fmt::join(differences, ", "), how),
                   .shape = ours.geometry.shape,
                   .tolerance = tolerance};
}

void count_in(Histogram& histogram, double value) {
  const double place = (value / 2 - histogram.low / 2) / (histogram.high / 2 - histogram.low / 2) * kHistogramBins;
  ++histogram.counts[place >= 1 ? static_cast<std::size_t>(std::min(place, kHistogramBins - 1.0)) : 0];
}

}  // namespace

std::string_view name(Verdict verdict) {
  switch (verdict) {
    case Verdict::match: return "match";
    case Verdict::mismatch: return "mismatch";
    case Verdict::unpaired: return "unpaired";
    case Verdict::error: break;
  }
  return "error";
}

Precision precision_of(const Pair& pair) {
  const auto of = [](const Tensor* tensor) {
    return tensor != nullptr ? datadump::precision_of(tensor->data_type) : Precision();
  };
  return coarser(of(pair.actual.tensor), of(pair.golden.tensor));
}

Judgement judge(const Pair& pair, const Precision& precision, const Criteria& criteria) {
  for (const Operand& side : {pair.actual, pair.golden}) {
    if (side.dump != nullptr && !side.dump->problem.empty()) return {Verdict::error, store::problem_text(*side.dump)};
    if (side.tensor != nullptr && !side.tensor->problem.empty())
      return {Verdict::error, store::problem_text(*side.dump, *side.tensor)};
  }
  if (pair.actual.tensor == nullptr || pair.golden.tensor == nullptr) {
    return {Verdict::unpaired, pair.why_alone, store::logical_shape(*pair.subject().tensor)};
  }
  const bool has_elements = pair.actual.tensor->storage.file && pair.golden.tensor->storage.file;
  auto judgement =
      has_elements ? judge_elements(pair, precision, criteria) : judge_statistics(pair, precision, criteria);
  return judgement ? std::move(*judgement) : Judgement{Verdict::error, judgement.error().reason()};
}

void Histograms::merge(const Histograms& other) {
  for (const auto part : {&Histograms::actual, &Histograms::golden, &Histograms::errors}) {
    std::ranges::transform((this->*part).counts, (other.*part).counts, (this->*part).counts.begin(), std::plus());
  }
}

Result<Histograms> histograms_of(const Pair& pair, const Metrics& metrics) {
  const auto alignment = align(pair);
  const auto reader = alignment ? PairReader::open(pair, *alignment) : alignment.error();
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
