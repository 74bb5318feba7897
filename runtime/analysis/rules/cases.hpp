// What a rule is asked about, and what it may answer. A rule changes nothing: blame/ applies its effect.
#pragma once

#include <span>
#include <variant>

#include "runtime/analysis/measure/misfit.hpp"
#include "runtime/analysis/rules/score.hpp"

namespace datadump::analysis {

// Empty if the rule does not apply.
template <class... Kinds>
using OneOf = std::optional<std::variant<Kinds...>>;

struct Coarsen {
  Precision precision;  // for the tolerance of this tensor, and of what is made from it
};
struct Equate {
  Deviation error;  // it is a match, with this error
  std::string_view reason;
};
struct Tolerate {};  // as a result, it is no finding
struct CannotJudge {
  std::string_view reason;
};
using PairEffect = OneOf<Coarsen, Equate, Tolerate, CannotJudge>;

// The verdict on one pair of tensors.
struct PairCase {
  const Row& row;
  bool has_own_tolerance = false;
  std::optional<Precision> source = {};         // that of what it was made from, if that was dumped
  std::optional<DataType> half = {};            // the 16-bit type that the run has used last
  const Deviation* largest_gradient = nullptr;  // of its module, if it is a parameter's gradient
};

// A way by which error can come into an operator.
struct InputEdge {
  std::size_t row;                    // the input, or else the output that it reads
  std::optional<std::size_t> source;  // that output, if a dumped operator wrote it
  bool is_guess = false;              // there is no edge; it is only the operator before
  bool has_nan = false;               // that only one side has
  bool is_computed = false;           // its error stems from an operator that has inputs
  const ErrorBound* error = nullptr;
};

// What a step has shown so far.
struct StepHistory {
  std::optional<ErrorBound> worst = {};  // of all outputs
  ErrorBound usual = {};                 // of those that are not tainted
  bool has_narrowing = false;            // a tensor has 16 bits or fewer on one side only
  bool has_other_choice = false;         // an index differs, and the program may have gone another way by it
};

// What is known around a tensor that is scored.
struct Context {
  ErrorBound inputs = {};
  StepHistory step = {};
  std::span<const InputEdge> edges = {};
  std::vector<const Row*> activations = {};   // the inputs that were compared, but for weights
  std::optional<Deviation> first_input = {};  // as a rule, it is what the operator works on
  std::span<const Row> outputs = {};
  bool is_source = false;  // the operator is known to have no inputs
  // For an input, or a constant that holds a weight.
  bool is_weight = false, is_overwritten = false;
  bool is_other_part = false;  // its producer wrote these values, but the golden run reads others
  double chance = 1;           // the score that one of so many sound calls of this operator may have
  // For an operator that was run again: what it read, and the worst of the runs with a sound kernel's rounding.
  std::span<const store::Tensor* const> reads = {};
  Deviation noise = {};
  std::uint64_t noisy_flips = 0;
  std::optional<Deviation> own_error = {};  // of the very kernel that is judged, in a second run

  // For a tensor that a reference has followed.
  struct {
    Misfit misfit = {};
    bool is_accused = false;
    bool is_confirmed = false;  // it is a result, or the run went on from it as the reference would
    bool is_idle = false;       // its error was added to the reference, and the run's results do not show that
    bool is_lossy = false;      // it was made from quantised values
  } followed = {};
};

struct Assume {
  ErrorBound inputs;
};
using Widen = Allowance;
struct Rescore {
  double score;
  std::string_view reason = {};
};
// What is absent stays as it is. `is_rounding` says that the operator cannot help the error, even on exact inputs.
struct Attribute {
  std::optional<Cause> cause = {};
  std::optional<double> score = {};
  bool is_rounding = false;
};
struct Heal {
  std::vector<std::size_t> rows;  // of the edges whose error ends here
};
using ScoreEffect = OneOf<Assume, Widen, Rescore, Attribute, Heal, CannotJudge>;

// The error of one tensor, as the rules so far have left it.
struct ScoreCase {
  const Row& row;
  const Deviation& error;
  DataType type;
  Content content;
  const Context& context;
  ErrorBound inputs = context.inputs;
  Allowance allowance = Allowance::least(type);
  Score score = score_of(error, content, inputs, allowance);
  std::optional<Cause> cause = {};
  bool is_rounding = false;
  std::vector<std::size_t> healed = {};
};

// What an error reaches from a tensor on, before it heals.
struct Reach {
  bool end = false;   // a tensor that no dumped operator reads
  bool harm = false;  // one of those that is wrong; in a scan, any harm
  bool mismatch = false;
  bool shown = false;                         // an operator that the filters show
  std::optional<std::size_t> healed_by = {};  // the row of an output where it ends
};

struct Harmless {};
using HarmEffect = OneOf<Harmless>;

// A tensor that is a mismatch or has a cause, once it is known how far its error goes.
struct HarmCase {
  const Row& row;
  const ErrorBound& error;
  std::optional<Cause> cause;
  bool is_rounding;
  double input_error;
  const Reach& reach;
  const Row* healed_by;
  bool is_undone = false;    // where it heals, the runs differ in something else too
  bool is_selected = false;  // there, flags or indices choose among the values
};

// A tensor of a scan. Its special values are NaN, Inf and float16's limit.
struct Value {
  const store::Tensor* tensor;  // its producer's, for an input that shows the operator's result
  const Statistics* statistics;
  bool approaches_limit = false;
  bool is_unknown = false;       // it is a guess; or it shows the result, and no dumped operator wrote it
  bool is_from_outside = false;  // no dumped operator computed its special values
  bool was_reduced = false;      // one of them has swallowed finite values, as in a sum
  bool is_mask = false, is_unused = false;
  bool passes = false;  // from this input into an output

  [[nodiscard]] bool is_non_finite() const { return has_non_finite(*statistics); }
  [[nodiscard]] bool is_special() const {
    return is_non_finite() || is_at_float16_limit(tensor->data_type, *statistics);
  }
  // Whether its special values are all negative, as a mask's are.
  [[nodiscard]] bool is_only_negative() const {
    const double max = real_of(statistics->max);
    const bool has_high = statistics->positive_infinities > 0 || (!statistics->max && !tensor->counts_known) ||
                          (is_non_finite() ? max >= precision_of(tensor->data_type).largest : max > kLargestScore);
    return is_special() && !has_nan(*statistics) && !has_high;
  }
  [[nodiscard]] bool may_be_mask() const { return is_only_negative() && !approaches_limit; }
};

struct Mask {};
struct Unused {};  // the special values are where nothing reads
using ValueEffect = OneOf<Mask, Unused, Harmless>;

// A tensor with special values, and all those of its operator that could be checked.
struct ValueCase {
  const Value& value;
  std::span<const Value> inputs, outputs;
  bool is_like_a_harmless_mask = false;  // of another operator of this type, by its counts
};

}  // namespace datadump::analysis
