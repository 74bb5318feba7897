#include "runtime/analysis/measure/judgement.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/analysis/measure/masks.hpp"
#include "runtime/analysis/measure/pair_reader.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using store::Tensor;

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

Result<Evidence> find_evidence(const PairReader& reader, const Metrics& metrics, Masks masks) {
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

Deviation deviation_of(const Evidence& evidence) {
  const Metrics& metrics = evidence.metrics;
  Deviation deviation{
      .count = metrics.count, .misplaced = metrics.misplaced, .has_nan = metrics.actual.nans != metrics.golden.nans};
  if (metrics.finite_count == 0) return deviation;
  // Equal tensors are not searched for masks, and the size of a mask is not that of the data.
  if (!evidence.masks && spans_a_mask(metrics.min, metrics.max) && metrics.max_absolute_error == 0) return deviation;
  deviation.golden_rms = metrics.golden_root_mean_square;
  deviation.golden_mean_abs = metrics.golden_mean_magnitude;
  deviation.golden_max_abs = metrics.golden_max_magnitude;
  deviation.absolute_rms = metrics.root_mean_square_error;
  deviation.absolute_mean = metrics.mean_absolute_error;
  deviation.absolute_max = metrics.max_absolute_error;
  if (deviation.absolute_max == 0) return deviation;
  constexpr double kLargestRatio = 1e30;  // it stands for any error against a golden tensor of zeros
  deviation.rms = std::min(deviation.absolute_rms / deviation.golden_rms, kLargestRatio);
  deviation.mean = std::min(deviation.absolute_mean / metrics.golden_mean_magnitude, kLargestRatio);
  deviation.peak = std::min(metrics.peak, kLargestRatio);
  deviation.gain = metrics.gain;
  return deviation;
}

// Masks of different values are a mismatch. They are still no error that the next operator could blame its own on.
Outcome allow_for_other_masks(const PairReader& reader, Masks masks, Judgement& judgement) {
  if (!masks.may_be_in(*judgement.metrics)) return {};
  masks.take_any_value();
  const auto rest = without_masks(reader, masks);
  if (!rest) return rest.error();
  if (rest->saturated_masks == judgement.saturated_masks || !Masks::stand_out_from(rest->metrics)) return {};
  judgement.deviation = deviation_of(*rest);
  judgement.deviation->has_other_masks = true;
  return {};
}

// For a pair whose shapes differ: the end of a sentence, if they are channels last against channels first.
std::string transpose_hint(const Pair& pair, const Precision& precision) {
  const bool are_comparable =
      store::has_values(*pair.actual.tensor) && store::has_values(*pair.golden.tensor) &&
      parts_of(pair.actual.tensor->data_type)->count == parts_of(pair.golden.tensor->data_type)->count;
  const auto turned = are_comparable ? align_channels(pair) : std::nullopt;
  if (!turned) return {};
  const auto reader = PairReader::open(pair, *turned);
  const auto sums = reader ? reader->pass(MetricsAccumulator()) : reader.error();
  if (!sums) return {};
  const Metrics metrics = sums->result();
  const bool agree = metrics.misplaced == 0 && !(metrics.relative_euclidean_distance > precision.relative);
  return fmt::format("; a transpose of the run's by {} would {}", turned->note,
                     agree ? "make them agree" : "give that shape, but other values");
}

Result<Judgement> judge_elements(const Pair& pair, const Precision& precision, const Criteria& criteria) {
  const auto alignment = align(pair);
  if (!alignment) {
    return Judgement{.verdict = Verdict::mismatch,
                     .reason = alignment.error().reason() + transpose_hint(pair, precision),
                     .shape = store::logical_layout(*pair.actual.tensor).layout.shape(),
                     .deviation = Deviation{.has_other_shape = true}};
  }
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

  const Masks masks(precision, pair.golden.tensor->data_type);
  const auto evidence = find_evidence(*reader, metrics, masks);
  if (!evidence) return evidence.error();
  const Metrics& judged = evidence->metrics;
  judgement.saturated_masks = evidence->saturated_masks;
  judgement.deviation = deviation_of(*evidence);
  judgement.tolerance = criteria.are_given() ? criteria.tolerance(precision, judged.golden_root_mean_square)
                                             : default_tolerance(precision, judged);

  // Most tensors that match are known to without another look.
  if (judged.misplaced == 0 && judged.max_absolute_error <= judgement.tolerance.absolute) return judgement;
  const auto outliers = outliers_of(*reader, *evidence, judgement.tolerance);
  if (!outliers) return outliers.error();
  judgement.outliers = outliers->count();
  if (judgement.outliers == 0) return judgement;
  for (const Outlier& outlier : outliers->worst()) {
    judgement.worst.push_back({shaped.coordinates(outlier.index / reader->parts()), outlier.actual, outlier.golden});
  }
  judgement.verdict = Verdict::mismatch;
  judgement.reason = mismatch_reason(judgement, judged);
  if (Outcome read = allow_for_other_masks(*reader, masks, judgement); !read) return read;
  return judgement;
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

Tolerance Criteria::tolerance(const Precision& precision, double golden_size) const {
  if (absolute) return {relative.value_or(0), *absolute};
  return tolerance_for(relative ? Precision{*relative, 0} : precision, golden_size);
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
  if (store::is_placeholder(*pair.actual.tensor) != store::is_placeholder(*pair.golden.tensor) &&
      element_count(pair.actual.tensor->geometry.shape) != element_count(pair.golden.tensor->geometry.shape)) {
    const bool is_ours = store::is_placeholder(*pair.actual.tensor);
    return {Verdict::unpaired,
            fmt::format("{} has only an empty tensor in its place", is_ours ? "the run" : "the golden side"),
            store::logical_shape(*pair.actual.tensor)};
  }
  const bool has_elements = pair.actual.tensor->storage.file && pair.golden.tensor->storage.file;
  auto judgement =
      has_elements ? judge_elements(pair, precision, criteria) : judge_statistics(pair, precision, criteria);
  return judgement ? std::move(*judgement) : Judgement{Verdict::error, judgement.error().reason()};
}

}  // namespace datadump::analysis
