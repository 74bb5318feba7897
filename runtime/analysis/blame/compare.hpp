// Where does a run leave the golden one, and why?
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "runtime/analysis/measure/pattern.hpp"
#include "runtime/analysis/measure/row.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::analysis {

// Runs a call of a capture again, on its dumped inputs and with these arguments. It gives the values of `output` in a
// wider type, and then the same with the noise of a sound kernel; or nothing, if it cannot. Unless the call
// `is_accused`, it is only in doubt, and need not be run if that is costly.
using Rerun = std::function<std::vector<Array>(const store::Dump& dump, const store::Tensor& output,
                                               const Attributes& arguments, bool is_accused)>;

struct CompareOptions {
  // It chooses what is shown. A fault elsewhere is still named if its error reaches an operator that is shown.
  store::Filter filter = {};
  const Graph* graph = nullptr;
  std::vector<store::NumberRange> graph_ids = {};  // if any, only the operators that have these in the graph
  Criteria criteria = {};
  Progress progress = nullptr;
  bool allow_unpaired = false;             // a tensor without a partner is then no finding
  std::vector<std::string> excluded = {};  // patterns, as in Filter, of operators that are neither shown nor blamed
  bool crop = false;                       // where one tensor is larger on some axes, its start is compared
  Rerun rerun = nullptr;
};

// An operator, by its tensor with the highest score.
struct Suspect {
  Row row;
  double input_error = 0;  // relative; for an input that was overwritten, that of the output which it should be
  double score = 0;        // above 1, the error is more than a sound operator adds
  std::optional<Cause> cause = {};  // absent if rounding explains the error
  bool heals = false;               // further on, the error is gone

  [[nodiscard]] double output_error() const { return row.error().value_or(0); }
};

// Why two runs differ.
struct Diagnosis {
  Cause cause;
  // The tensor at fault. For `precision` it is the amplified one, and for `accumulated` the result.
  Suspect subject;
  Certainty certainty = Certainty::measured;
  std::optional<ErrorPattern> pattern = {};

  // The subject's neighbours, the largest error first. A source is the output that its operator reads or, if no dumped
  // operator wrote it, the input itself. For `overwritten`, the first is the output that the input should be.
  std::vector<Row> sources = {};
  std::vector<Row> readers = {};                 // the first output of each
  std::vector<const store::Dump*> between = {};  // for `overwritten`: what ran after the producer
  std::optional<Row> healed_by = {};
};

// How much of a run a Check could judge, in operators.
// The ways to hold a kernel against itself.
enum class Trial : std::uint8_t { again, contiguous, fresh_memory };

struct Coverage {
  std::size_t checked = 0;
  std::size_t unchecked = 0;
  std::size_t unvouched = 0;               // of either kind: those that were only held against themselves
  std::optional<Trial> failed_trial = {};  // by the culprit
  std::string culprit_nodes = {};          // what it stands for, if that is several nodes of the model
  std::string unseen = {};                 // what of the model ran out of sight, if any did
};

// What a reference has shown by following a run.
struct Followed {
  struct Call {
    std::string name, source;
  };
  struct Loss {
    Suspect suspect;
    std::string name;  // in the reference
    double effect = 0;
  };
  struct Layer {
    std::string name;
    std::vector<double> scores = {};  // by token; negative where nothing paired
  };

  std::size_t tensors = 0;                                    // that the run computed
  std::vector<std::pair<std::string, std::size_t>> unpaired;  // of those, by type; the commonest first
  std::size_t values = 0, paired_values = 0;                  // of the reference
  std::string missing_result;                                 // its operator, if the run lacks one
  std::vector<Layer> layers;

  std::vector<Call> ours, theirs;  // from the culprit to the sign of its fault, and what the reference has for it
  std::optional<Suspect> sign;
  bool is_gross = false;         // the culprit itself pairs with nothing
  bool is_out_of_order = false;  // it only moves lines
  bool is_on_any_device = false;
  bool draws_before = false;  // the reference draws random numbers that the run has not
  std::optional<std::pair<std::int64_t, std::int64_t>> wrong_token;  // the first, by sequence and position
  std::optional<std::int64_t> lacking_token;
  std::string weight;  // the reference's, if the run has another

  // Relative errors of the result: the run's, and what the fault or one quantised operator alone would give.
  double final_error = 0;
  std::optional<double> effect;
  std::vector<Loss> losses;  // the largest first
};

// It stays valid when the Runs and the Graph have gone.
struct Comparison {
  // In run order; then what only the golden side has. They are those that the filters show, and the two below.
  std::vector<Row> rows;
  std::vector<std::string> notes;
  std::vector<std::string> errors;

  // An output of the operator at fault, or its input if that is a weight or was overwritten. It may be a match:
  // verdicts allow for the rounding of a whole network, and blame only for that of one operator.
  std::optional<std::size_t> culprit;
  // The first difference that matters: the diagnosis's subject, or a mismatch before it. Absent if the runs agree.
  std::optional<std::size_t> first_mismatch;
  bool allow_unpaired = false;
  KeepAlive keep_alive = {};

  std::optional<Diagnosis> diagnosis = {};  // absent if the runs agree
  std::vector<Suspect> suspects = {};       // up to ten: the culprit, other faults, and then by score
  bool is_quantised = false;                // against floats; without a culprit, suspects then go by added error
  std::optional<Coverage> coverage = {};    // only if each operator was run again, in place of a golden run
  std::optional<Followed> followed = {};    // only if a reference followed the run
  // The first row with only statistics whose hashes differ. It may be a match, since rounding changes a hash too.
  std::optional<std::size_t> first_other_bytes = {};
  bool is_cut_short = false;       // one of the runs is
  std::size_t unjudged_steps = 0;  // after the runs chose differently, as between two tokens
  bool has_holes = false;          // one has lost dumps, not only at its end

  [[nodiscard]] bool has_findings() const {
    const bool lacks_partners = count(Verdict::unpaired) > 0 || (followed && !followed->missing_result.empty());
    return first_mismatch || unjudged_steps > 0 || (!allow_unpaired && lacks_partners) || (followed && paired() == 0);
  }
  // Whether the command exits with status 0.
  [[nodiscard]] bool ok() const { return !has_findings() && errors.empty(); }
  // Of the rows that are shown.
  [[nodiscard]] std::size_t count(Verdict verdict) const;
  [[nodiscard]] std::size_t paired() const { return count(Verdict::match) + count(Verdict::mismatch); }
  // Those among them of which a side has no elements.
  [[nodiscard]] std::size_t paired_by_statistics() const;
};

Comparison compare(const store::Run& actual, const store::Run& golden, const CompareOptions& options = {});

}  // namespace datadump::analysis
