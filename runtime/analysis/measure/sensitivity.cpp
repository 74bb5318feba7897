#include "runtime/analysis/measure/sensitivity.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/analysis/measure/pair_reader.hpp"
#include "runtime/analysis/rules/limits.hpp"

namespace datadump::analysis {
namespace {

// Tests one guess at how an operator passes error on. It fits if the errors stay within what it predicts, and also lie
// where it predicts them: a few wrong elements of an operator that merely scales down pass only the first test.
class Prediction {
 public:
  void add(double error, double predicted) {
    const double uncovered = std::max(error - kSteepestSlope * predicted, 0.0);
    uncovered_ += uncovered * uncovered;
    errors_ += error * error;
    predictions_ += predicted * predicted;
    products_ += error * predicted;
  }
  [[nodiscard]] bool fits() const {
    return uncovered_ <= kUncoveredShare * errors_ && products_ >= kLeastLikeness * std::sqrt(errors_ * predictions_);
  }

 private:
  double uncovered_ = 0, errors_ = 0, predictions_ = 0, products_ = 0;
};

// What the inputs bring to each element of a stretch of the output.
struct InputErrors {
  std::vector<double> absolute, relative;
  std::vector<bool> is_lost;  // rounding took half of an input's value or more, so any result may follow
};

// An input that is shorter than the output serves a row of it with each element.
Result<InputErrors> input_errors(std::span<const PairReader> inputs, std::uint64_t total, std::uint64_t first,
                                 std::uint64_t count) {
  InputErrors errors{std::vector<double>(count), std::vector<double>(count), std::vector<bool>(count)};
  for (const PairReader& input : inputs) {
    const std::uint64_t row = total / input.count();
    const auto values = input.read(first / row, (first + count - 1) / row - first / row + 1);
    if (!values) return values.error();
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint64_t at = (first + i) / row - first / row;
      const double error = std::abs(values->actual[at] - values->golden[at]);
      if (!std::isfinite(error) || error == 0) continue;
      errors.absolute[i] += error;
      errors.relative[i] += error / std::max(error, std::abs(values->golden[at]));
      if (2 * error >= std::abs(values->golden[at])) errors.is_lost[i] = true;
    }
  }
  return errors;
}

}  // namespace

bool follows_element_by_element(const Row& output, std::span<const Row* const> inputs, double allowed) {
  const auto reader = PairReader::open(output.pair);
  if (!reader) return false;
  const Deviation& own = *output.judgement.deviation;
  std::vector<PairReader> readers;
  for (const Row* input : inputs) {
    const Deviation& its = *input->judgement.deviation;
    // A constant is lost for all elements or for none, which tells nothing.
    if (its.is_zero() || (its.count <= 1 && own.count > 1) || its.count == 0 || own.count % its.count != 0) continue;
    if (auto opened = PairReader::open(input->pair)) readers.push_back(std::move(*opened));
  }
  if (readers.empty()) return false;

  Prediction absolute;  // a sum, a difference or a cosine keeps the absolute error
  Prediction relative;  // an exponential turns it into a relative one
  Prediction quotient;  // and a quotient of small values, as in Adam, a relative error into an absolute one
  double squares = 0;
  double kept_squares = 0;  // where no input is lost
  double kept_peak = 0;
  double lost_peak = 0;
  for (std::uint64_t first = 0; first < reader->count(); first += reader->chunk_size()) {
    const std::uint64_t count = std::min(reader->chunk_size(), reader->count() - first);
    const auto values = reader->read(first, count);
    const auto brought = input_errors(readers, reader->count(), first, count);
    if (!values || !brought) return false;
    for (std::uint64_t i = 0; i < count; ++i) {
      const double error = std::abs(values->actual[i] - values->golden[i]);
      if (!std::isfinite(error)) {
        if (!brought->is_lost[i] && is_misplaced(values->actual[i], values->golden[i])) return false;
        continue;
      }
      squares += error * error;
      kept_squares += brought->is_lost[i] ? 0 : error * error;
      double& peak = brought->is_lost[i] ? lost_peak : kept_peak;
      peak = std::max(peak, error / (std::abs(values->golden[i]) + own.golden_rms));
      absolute.add(error, std::min(brought->absolute[i], 2 * own.golden_max_abs));
      relative.add(error, std::min(brought->absolute[i], 1.0) * std::abs(values->golden[i]));
      quotient.add(error, brought->relative[i] * own.golden_rms);
    }
  }
  const double ordinary = std::pow(allowed * own.golden_rms, 2) * static_cast<double>(own.count);
  if (kept_squares <= (own.misplaced > 0 ? ordinary : kUncoveredShare * squares)) return true;
  const bool is_gain = own.count > kFewElements && 2 * own.gain * own.gain > own.rms * own.rms;
  // A gate, as in the gradient of a ReLU, opens or shuts where an input is about zero. All else has ordinary errors.
  const double ordinary_peak = kPeakOverAllowed * allowed;
  const bool is_gate =
      own.misplaced == 0 && lost_peak > ordinary_peak && kept_peak <= ordinary_peak && 4 * kept_squares <= ordinary;
  return !is_gain && (is_gate || absolute.fits() || relative.fits() || quotient.fits());
}

}  // namespace datadump::analysis
