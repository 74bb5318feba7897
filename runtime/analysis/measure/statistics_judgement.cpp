// judge_statistics, which judgement.hpp declares.

#include <algorithm>
#include <cmath>

#include "runtime/analysis/dataflow/contents.hpp"
#include "runtime/analysis/measure/judgement.hpp"
#include "runtime/analysis/measure/masks.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {
namespace {

// Compares one statistic after another, and keeps what differs.
class StatisticsComparer {
 public:
  explicit StatisticsComparer(double size)
      : deviation_{.golden_rms = size, .golden_max_abs = size, .is_from_statistics = true} {}

  void check_count(std::string_view what, std::uint64_t actual, std::uint64_t golden) {
    ++compared_;
    if (actual == golden) return;
    differences_.push_back(fmt::format("{} {} against {}", what, actual, golden));
    deviation_.misplaced += std::max(actual, golden) - std::min(actual, golden);
  }

  void check_value(std::string_view what, std::optional<double> actual, std::optional<double> golden,
                   const Tolerance& within) {
    if (!actual || !golden) return;
    ++compared_;
    const double error = std::abs(*actual - *golden);
    const bool differs = std::isfinite(error) ? error > within.absolute + within.relative * std::abs(*golden)
                                              : is_misplaced(*actual, *golden);
    if (differs) differences_.push_back(fmt::format("{} {:g} against {:g}", what, *actual, *golden));
    if (!std::isfinite(error)) {
      deviation_.misplaced = std::max<std::uint64_t>(deviation_.misplaced, differs);
    } else if (differs || error > kPrintedPrecision * std::abs(*golden)) {
      deviation_.absolute_max = std::max(deviation_.absolute_max, error);
    }
  }

  // For a statistic of all elements, whose error is a share of `scale` that the elements' cannot be below.
  void check_share(std::string_view what, std::optional<double> actual, std::optional<double> golden, double scale,
                   double allowed) {
    if (!actual || !golden) return;
    ++compared_;
    const double share = *actual == *golden ? 0 : std::min(std::abs(*actual - *golden) / scale, 1 / kPrintedPrecision);
    if (share > allowed) differences_.push_back(fmt::format("{} {:g} against {:g}", what, *actual, *golden));
    if (share > kPrintedPrecision) least_rms_ = std::max(least_rms_, share);
  }

  // For tensors that must be equal. One element at least is not, and nothing says by how much.
  void count_other_bytes() {
    differences_.emplace_back("the bytes differ");
    deviation_.absolute_max = std::max({deviation_.absolute_max, deviation_.golden_rms, 1.0});
  }

  [[nodiscard]] bool has_compared() const { return compared_ > 0; }
  [[nodiscard]] const std::vector<std::string>& differences() const { return differences_; }
  [[nodiscard]] Deviation deviation() const {
    Deviation all = deviation_;
    all.absolute_rms = all.absolute_max / kExtremeOverRms;
    all.rms = all.absolute_max > 0 ? all.absolute_rms / std::max(all.golden_rms, 1e-6 * all.absolute_max) : 0;
    if (least_rms_ > all.rms) {
      all.rms = least_rms_;
      all.absolute_rms = least_rms_ * (all.golden_rms > 0 ? all.golden_rms : 1);
      all.absolute_max = std::max(all.absolute_max, all.absolute_rms);
    }
    return all;
  }

 private:
  Deviation deviation_;
  std::vector<std::string> differences_;
  std::size_t compared_ = 0;
  double least_rms_ = 0;
};

std::optional<double> if_known(const std::optional<Number>& number) {
  return number ? std::optional(real_of(number)) : std::nullopt;
}

bool is_masked(const Statistics& statistics) {
  return statistics.max && spans_a_mask(real_of(statistics.min), real_of(statistics.max));
}

// Nothing unless hashes tell. They cover padding too, which may hold anything.
std::optional<bool> have_same_bytes(const store::Tensor& a, const store::Tensor& b) {
  if (!a.hash || !b.hash || a.data_type != b.data_type || a.geometry.format != b.geometry.format || a.size != b.size)
    return std::nullopt;
  if (a.hash == b.hash) return true;
  const bool has_padding = is_tiled(a.geometry.format) || byte_size(a.data_type, a.geometry.shape) != a.size;
  return has_padding ? std::nullopt : std::optional(false);
}

}  // namespace

Result<Judgement> judge_statistics(const Pair& pair, const Precision& precision, const Criteria& criteria) {
  const store::Tensor& ours = *pair.actual.tensor;
  const store::Tensor& theirs = *pair.golden.tensor;
  const auto actual = store::statistics_of(ours);
  if (!actual) return actual.error();
  const auto golden = store::statistics_of(theirs);
  if (!golden) return golden.error();
  if (!*actual || !*golden)
    return Judgement{Verdict::unpaired, "one side has neither elements nor statistics", ours.geometry.shape};
  if (ours.has_only_flag || theirs.has_only_flag)
    return Judgement{Verdict::unpaired, "nan_check records no values to compare; scan it", ours.geometry.shape};
  const Statistics& a = **actual;
  const Statistics& g = **golden;

  // A mask is the minimum, most of the mean, and perhaps -Inf. Only the maximum still tells of the data.
  const bool has_mask = precision.relative > 0 && is_masked(a) && is_masked(g);
  const bool masks_differ = has_mask && a.min != g.min;
  const double size = std::max(has_mask ? 1 : std::abs(real_of(g.min)), std::abs(real_of(g.max)));
  StatisticsComparer comparer(std::isfinite(size) ? size : 0);
  const Tolerance tolerance = criteria.tolerance(precision, std::isfinite(size) ? size : 0);
  if (ours.counts_known && theirs.counts_known) {
    comparer.check_count("NaN count", a.nans, g.nans);
    if (!masks_differ) comparer.check_count("-Inf count", a.negative_infinities, g.negative_infinities);
    comparer.check_count("+Inf count", a.positive_infinities, g.positive_infinities);
  }
  // Padding that only one side has would be in its extremes and its mean.
  const bool padded = a.count != g.count && (store::may_include_padding(ours) || store::may_include_padding(theirs));
  if (!padded) {
    const Tolerance printed{std::max(tolerance.relative, kPrintedPrecision), tolerance.absolute};
    Tolerance of_extremes = precision.relative > 0 ? printed : tolerance;
    // A norm gives the size of a typical element, which is a much finer measure than the largest.
    const bool has_norms = ours.l2_norm && theirs.l2_norm && !has_mask && precision.relative > 0;
    const double typical =
        has_norms ? *theirs.l2_norm / std::sqrt(static_cast<double>(std::max<std::uint64_t>(g.count, 1))) : 0;
    if (has_norms && !criteria.are_given())
      of_extremes = {kExtremeOverTolerance * printed.relative,
                     kExtremeOverTolerance * printed.relative * typical + precision.floor};
    if (a.count != g.count) comparer.check_count("count", a.count, g.count);
    if (!has_mask) comparer.check_value("min", if_known(a.min), if_known(g.min), of_extremes);
    comparer.check_value("max", if_known(a.max), if_known(g.max), of_extremes);
    if (has_norms && !criteria.absolute && typical > precision.floor) {
      comparer.check_share("L2 norm", ours.l2_norm, theirs.l2_norm, *theirs.l2_norm, printed.relative);
      comparer.check_share("mean", a.mean, g.mean, typical, printed.relative);
    } else if (!has_mask) {
      const double root = std::sqrt(static_cast<double>(g.count));
      comparer.check_value("L2 norm", ours.l2_norm, theirs.l2_norm, {printed.relative, printed.absolute * root});
      comparer.check_value("mean", a.mean, g.mean, printed);
    }
  }
  if (!comparer.has_compared())
    return Judgement{Verdict::unpaired, "the two sides have no statistic in common", ours.geometry.shape};

  const std::optional<bool> is_same = have_same_bytes(ours, theirs);
  const bool must_be_same = tolerance.relative == 0 && tolerance.absolute == 0;
  if (is_same == false && must_be_same && comparer.differences().empty()) comparer.count_other_bytes();

  std::string how = padded ? "only the counts of NaN and Inf were compared" : "only statistics were compared";
  if (is_same == true && comparer.differences().empty()) how.clear();
  if (is_same == false && comparer.differences().empty()) how = "the statistics agree, but the bytes differ";
  const std::vector<std::string>& differences = comparer.differences();
  Judgement judgement{.verdict = differences.empty() ? Verdict::match : Verdict::mismatch,
                      .reason = differences.empty() ? how : fmt::format("{}; {}", fmt::join(differences, ", "), how),
                      .shape = ours.geometry.shape,
                      .tolerance = tolerance,
                      .saturated_masks = masks_differ ? 1U : 0U,
                      .deviation = comparer.deviation(),
                      .has_other_bytes = is_same == false};
  judgement.deviation->count = g.count;
  judgement.deviation->has_nan = a.nans != g.nans;
  return judgement;
}

}  // namespace datadump::analysis
