// A result of the reference, while that runs.
#pragma once

#include <compare>
#include <optional>
#include <string>

#include "runtime/analysis/measure/misfit.hpp"
#include "runtime/analysis/pairing/lines.hpp"

namespace datadump::analysis::following {

// The reference computes each value several times over, in float32.
enum Lane : std::size_t {
  kOwn,   // it takes only those values of the run that are within the noise, so a false pair cannot mislead it
  kLed,   // it takes accused ones too, and so shows whether the run went on from them as the reference would
  kTwin,  // this and the rest are kOwn with the rounding of the run's type; their spread is the noise
  kLanes = kTwin + 3,
};

// What stands for a file in the reference's dumps and tensors.
const store::FilePath& reference_label();

struct Token {
  std::int64_t sequence = 0, position = 0;

  auto operator<=>(const Token&) const = default;
};

// What the model was last called with. With a length of 0, it takes no tokens.
struct Batch {
  std::int64_t sequences = 0, length = 0, first_position = 0;
  std::uint64_t call = 0;  // counts the calls
  // How many tokens at the start of each sequence are padding, if the call says so. They attend to nothing, and so each
  // implementation has its own values for them, or none.
  std::vector<std::int64_t> padding = {};

  [[nodiscard]] bool is_padding(const Token& token) const {
    return token.sequence < std::ssize(padding) && token.position - first_position < padding[token.sequence];
  }
};

// The caller's memory. A stride counts elements.
struct Lanes {
  float* first = nullptr;
  std::int64_t lane_stride = 0;
  Shape shape, strides;
  Batch batch = {};

  [[nodiscard]] float* lane(std::size_t which) const { return first + static_cast<std::int64_t>(which) * lane_stride; }
};

// One way to read a value as lines: with one of its axes moved to the end.
struct Form {
  std::vector<std::int64_t> lines, elements;  // their offsets
  std::vector<Token> tokens;                  // of the lines, if an axis counts those
  std::int64_t token_stride = 1;              // in lines; it tells heads inside tokens from tokens inside heads
  bool is_in_a_row = false;                   // the elements of a line

  Form(const Lanes& value, std::size_t last_axis);
  // The axes to try, the value's own last one first.
  static std::vector<std::size_t> axes_of(const Shape& shape);
  [[nodiscard]] bool is_padding(std::size_t line) const { return line < padding_.size() && padding_[line]; }
  void read(const float* lane, std::size_t line, std::vector<float>& values) const;
  // With the offset of each element.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const std::int64_t line : lines) {
      for (const std::int64_t element : elements) visit(line + element);
    }
  }

 private:
  void find_tokens(const Shape& axes, const Batch& batch);

  std::vector<bool> padding_;  // beside `tokens`
};

// Moves values by about one rounding, and the same way in each run of the program.
class Jitter {
 public:
  explicit Jitter(double unit);
  float operator()(float value) {
    next_ = next_ + 1 < kCount ? next_ + 1 : 0;
    return value > static_cast<float>(kCertainMask) ? value * factors_[next_] : value;
  }

 private:
  static constexpr std::size_t kCount = 65521;  // a prime, so that no two rows get the same
  std::vector<float> factors_;
  std::size_t next_ = 0;
};

// One line of a value, with the error that a sound implementation may have at each element.
struct Expectation {
  std::vector<float> own, led, noise;
  bool has_parted = false;  // the two lanes differ
  bool has_masks = false;
  bool is_mostly_noise = false;  // as the attention of padding is; then any line fits it

  // `rounding` is that of the run's type.
  Expectation(const Lanes& value, const Form& form, std::size_t line, DataType rounding);
  [[nodiscard]] Floats lane(Lane which) const { return which == kOwn ? own : led; }
  // `actual` stands beside the elements from `first` on.
  [[nodiscard]] Misfit misfit(Floats actual, Lane which, std::size_t first) const;
};

}  // namespace datadump::analysis::following
