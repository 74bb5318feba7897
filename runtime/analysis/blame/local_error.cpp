#include "runtime/analysis/blame/local_error.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/analysis/blame/jump.hpp"
#include "runtime/analysis/blame/masks.hpp"
#include "runtime/analysis/blame/pair_reader.hpp"

namespace datadump::analysis {
namespace {

// In units of rounding.
constexpr double kLocalRmsLimit = 4;
constexpr double kLocalPeakLimit = 20;
constexpr double kLocalGainLimit = 2;

// In units in the last place. Truncation loses half of one on average.
constexpr double kDriftLimit = 0.35;
constexpr std::uint64_t kFewestForDrift = 256;
constexpr std::int64_t kFewestRowsForDrift = 16;  // a row shares the rounding of its factor, as in a softmax

// Of integers that depend on floats: how many more may differ than in a run with noise.
constexpr double kFlipsPerNoisyFlip = 4;

// The mean of |actual| - |expected| over the larger elements, in units in the last place.
struct Drift {
  double unit = 0;
  double threshold = 0;
  double sum = 0;
  std::uint64_t count = 0;

  void add(const Numbers& actual, const Numbers& expected) {
    std::vector<double> ours(actual.size());
    std::vector<double> theirs(expected.size());
    actual.decode(0, ours);
    expected.decode(0, theirs);
    for (std::size_t i = 0; i < ours.size(); ++i) {
      const double size = std::abs(theirs[i]);
      if (!(size > threshold && size < -kMildestMask && std::isfinite(ours[i]))) continue;
      sum += std::clamp((std::abs(ours[i]) - size) / std::ldexp(2 * unit, std::ilogb(size)), -2.0, 2.0);
      ++count;
    }
  }
  void merge(const Drift& other) {
    sum += other.sum;
    count += other.count;
  }
};

double truncation_score(const Pair& pair, const Judgement& judgement) {
  const Deviation& own = *judgement.deviation;
  const double unit = rounding_unit(pair.actual.tensor->data_type);
  const bool may_show = unit > rounding_unit(DataType::float32) && own.count >= kFewestForDrift &&
                        static_cast<std::int64_t>(own.count) >= kFewestRowsForDrift * judgement.shape.back();
  if (!may_show || own.gain > -unit / 4) return 0;
  const auto reader = PairReader::open(pair);
  const auto drift = reader ? reader->pass(Drift{unit, own.mean_size}) : reader.error();
  return drift ? -drift->sum / static_cast<double>(std::max(drift->count, kFewestForDrift / 4)) / kDriftLimit : 0;
}

// The worst of the runs with noise, in each respect.
struct Noise {
  Deviation deviation;
  std::uint64_t outliers = 0;
};

Noise measure_noise(const Pair& pair, const Precision& precision, std::span<const store::Tensor> runs) {
  Noise noise;
  for (const store::Tensor& run : runs) {
    const Judgement judged = judge({{pair.golden.dump, &run}, pair.golden}, precision, {});
    if (!judged.deviation) continue;
    for (double Deviation::*part : {&Deviation::rms, &Deviation::peak, &Deviation::gain})
      noise.deviation.*part = std::max(noise.deviation.*part, std::abs(*judged.deviation.*part));
    noise.deviation.misplaced += judged.deviation->misplaced;
    noise.outliers = std::max(noise.outliers, judged.outliers);
  }
  return noise;
}

void score_floats(const Pair& pair, double unit, const Deviation& noise, LocalError& error) {
  const Deviation& own = *error.judgement.deviation;
  const double floor = precision_of(pair.actual.tensor->data_type).floor;
  const double rounding = unit + (own.size > 0 ? floor / own.size : 0);
  error.allowed = kLocalRmsLimit * std::max(rounding, noise.rms);
  if (own.is_gross() || own.absolute_max <= floor) {
    error.score = own.is_gross() ? kCertainScore : 0;
    return;
  }
  // Another order of a sum in float32 makes next to no gain. In a small tensor, noise lines up with it by chance.
  const double gain_unit = unit <= rounding_unit(DataType::float32) ? rounding - unit * 7 / 8 : rounding;
  const double chance = std::min(1.0, 4 / std::sqrt(static_cast<double>(own.count))) * error.allowed / 2;
  error.score = std::min(
      kCertainScore, std::max({own.rms / error.allowed, own.peak / (kLocalPeakLimit * std::max(rounding, noise.peak)),
                               std::abs(own.gain) / (kLocalGainLimit * std::max(gain_unit, noise.gain) + chance)}));
  if (error.score > 1 || std::abs(own.gain) <= noise.gain) return;
  if (const double truncation = truncation_score(pair, error.judgement); truncation > 1) {
    error.score = truncation;
    error.judgement.reason = "its values are rounded towards zero, not to the nearest";
  }
}

void score_integers(const Pair& pair, double unit, std::uint64_t noisy_flips, LocalError& error) {
  const Judgement& judgement = error.judgement;
  if (judgement.verdict == Verdict::match) return;
  error.score = kCertainScore;
  if (unit == 0 || judgement.deviation->is_gross()) return;
  if (is_narrow_integer(pair.actual.tensor->data_type)) error.score = quantised_jump({}, *judgement.deviation).score;
  if (noisy_flips == 0) return;
  error.score = std::min(
      error.score, static_cast<double>(judgement.outliers) / (kFlipsPerNoisyFlip * static_cast<double>(noisy_flips)));
}

template <class Real>
Result<std::uint64_t> accept_overflows_in(const store::Tensor& actual, Buffer& expected) {
  const std::span values(reinterpret_cast<Real*>(expected.data()), expected.size() / sizeof(Real));
  const double largest = precision_of(actual.data_type).largest;
  const auto overflows = [&](Real value) { return std::abs(value) > largest; };
  if (std::ranges::none_of(values, overflows) || parts_of(actual.data_type)->count != 1) return 0;

  const auto reader = store::TensorReader::open(actual, store::logical_layout(actual).layout);
  if (!reader) return reader.error();
  if (reader->layout().count() != values.size()) return 0;
  Buffer codes;
  if (Outcome read = reader->read(0, values.size(), codes); !read) return read;
  std::vector<double> ours(values.size());
  Numbers(reader->type(), codes).decode(0, ours);
  std::uint64_t positive = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!overflows(values[i]) || !(std::copysign(1.0, values[i]) * ours[i] >= largest)) continue;
    positive += values[i] > 0 && std::isfinite(values[i]);
    values[i] = static_cast<Real>(ours[i]);
  }
  return positive;
}

}  // namespace

LocalError local_error(const Pair& pair, double unit, std::span<const store::Tensor> noise) {
  const bool is_float = rounding_unit(pair.actual.tensor->data_type) > 0;
  const Precision precision = precision_of(pair);
  LocalError error{judge(pair, precision, is_float ? Criteria{.relative = kLocalPeakLimit * unit} : Criteria())};
  Judgement& judgement = error.judgement;
  if (!judgement.deviation) return error;

  const Noise measured = measure_noise(pair, precision, noise);
  if (judgement.deviation->misplaced > 0 && measured.deviation.misplaced > 0)
    return {{Verdict::unpaired, "rounding alone can give it NaN or Inf", judgement.shape}};
  is_float ? score_floats(pair, unit, measured.deviation, error) : score_integers(pair, unit, measured.outliers, error);

  if (error.score <= 1 && judgement.verdict == Verdict::mismatch) {
    judgement.reason.clear();
    judgement.worst.clear();
    judgement.outliers = 0;
  } else if (error.score > 1 && judgement.reason.empty()) {
    judgement.reason = "no single value is far off, but the tensor as a whole is";
  }
  judgement.verdict = error.score > 1 ? Verdict::mismatch : Verdict::match;
  return error;
}

Result<std::uint64_t> accept_overflows(const store::Tensor& actual, Array& expected) {
  if (rounding_unit(actual.data_type) == 0) return 0;
  if (expected.data_type == DataType::float32) return accept_overflows_in<float>(actual, expected.data);
  if (expected.data_type == DataType::float64) return accept_overflows_in<double>(actual, expected.data);
  return 0;
}

}  // namespace datadump::analysis
