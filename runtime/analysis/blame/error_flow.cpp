#include "runtime/analysis/blame/error_flow.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "runtime/analysis/blame/assessment.hpp"
#include "runtime/analysis/blame/inheritance.hpp"
#include "runtime/analysis/dataflow/allocations.hpp"
#include "runtime/analysis/dataflow/collectives.hpp"
#include "runtime/analysis/dataflow/contents.hpp"

namespace datadump::analysis {
namespace {

// An error heals where it drops by this much, both in itself and relative to the tensor. One that is only added to
// larger values, or scaled down with them, does not.
constexpr double kHealingDrop = 10;
constexpr double kHealedLevel = 3;  // and what remains is at most this many times the rounding
constexpr double kSumOrder = 1e-6;  // the same errors, summed in another order, agree within this
constexpr std::size_t kMaxGuessedFeeds = 8;

// Whether an input has errors that the output which it reads did not have.
bool differs_more(const Row& input, const Row& source) {
  const Deviation& read = *input.judgement.deviation;
  if (!source.judgement.deviation) return input.judgement.verdict == Verdict::mismatch;
  const Deviation& written = *source.judgement.deviation;
  if (read.has_other_shape || written.has_other_shape) return read.has_other_shape && !written.has_other_shape;
  // The extremes of a part are other elements than those of the whole, and may well be further off.
  if (read.is_from_statistics && read.count != written.count) return is_overwritten(input, source);
  return read.misplaced > written.misplaced || read.absolute_max > written.absolute_max ||
         (read.count == written.count && read.absolute_rms > written.absolute_rms * (1 + kSumOrder));
}

// Whether one side has floats of 16 bits or fewer, and the other has another type of float, or lacks that cast.
bool is_narrowed(const Row& row) {
  const auto unit_of = [](const Operand& side) {
    return side.tensor != nullptr ? rounding_unit(side.tensor->data_type) : 0;
  };
  const double ours = unit_of(row.pair.actual);
  const double theirs = unit_of(row.pair.golden);
  if (ours * theirs == 0 && !row.pair.actual.dump->is_incidental()) return false;
  return ours != theirs && std::max(ours, theirs) > rounding_unit(DataType::float32);
}

class ForwardPass {
 public:
  ForwardPass(std::span<Row> rows, const Dataflow& dataflow, ErrorFlow& flow)
      : rows_(rows), dataflow_(dataflow), flow_(flow) {}

  void visit(OperatorTrace& op) {
    const store::Dump& dump = *rows_[op.first].pair.actual.dump;
    Step& step = steps_[dump.place];
    const bool has_edges = !dataflow_.edges_into(dump).empty();
    Intake intake{.is_source =
                      dataflow_.knows_inputs_of(dump) && !has_edges && !has_inputs(dump) && !dump.has_hidden_inputs};

    for (std::size_t input = op.first; input < op.first_output; ++input) op.feeds.push_back(feed_of(input, step));
    for (const Edge& edge : dataflow_.edges_into(dump)) {
      if (edge.input != nullptr) continue;
      const std::size_t source = outputs_.at(edge.source.tensor);
      op.feeds.push_back({source, source});
      intake.inflow.skipped = std::max(intake.inflow.skipped, edge.skipped);
    }
    if (!dataflow_.knows_inputs_of(dump)) {
      for (const std::size_t output : step.last_outputs) op.feeds.push_back({output, output, true});
    }
    gather(op, step, intake);
    intake.follows_narrowing = step.has_narrowing;
    step.has_narrowing |= std::ranges::any_of(rows_.subspan(op.first, op.end - op.first), is_narrowed);
    if (op.end - op.first_output > 1) intake.first_output = &rows_[op.first_output];

    step.last_outputs.clear();
    for (std::size_t output = op.first_output; output < op.end; ++output) {
      if (rows_[output].pair.actual.tensor == nullptr) continue;
      rows_[output].judgement.deviation ? trace_output(output, op, intake, step) : pass_through(output, op, intake);
      outputs_[rows_[output].pair.actual.tensor] = output;
      if (step.last_outputs.size() < kMaxGuessedFeeds) step.last_outputs.push_back(output);
    }
  }

 private:
  // What a step has shown so far.
  struct Step {
    std::optional<Inflow> worst;  // of all outputs
    Inflow usual;                 // of those that are not tainted
    std::vector<std::size_t> last_outputs;
    bool has_narrowing = false;
  };

  Feed feed_of(std::size_t number, const Step& step) {
    const Row& input = rows_[number];
    const store::Dump& dump = *input.pair.actual.dump;
    const Edge* edge = dataflow_.edge_into(dump, *input.pair.actual.tensor);
    const auto source = edge != nullptr ? std::optional(outputs_.at(edge->source.tensor)) : std::nullopt;
    RowTrace& trace = flow_.rows[number];
    if (!input.judgement.deviation || holds_result(dump, *input.pair.actual.tensor)) {
      trace.certainty = Certainty::unknown;
      trace.outflow.is_quantised = is_quantised(input);
      return {source.value_or(number), source};
    }

    const bool is_quantised_value = source && flow_.rows[*source].outflow.size > 0;
    trace.outflow = outflow_of(input, is_quantised_value || is_narrow_integer(input.pair.actual.tensor->data_type));
    trace.level = trace.outflow.rms;
    if (source && !differs_more(input, rows_[*source])) {
      trace.is_tainted = flow_.rows[*source].is_tainted && !input.judgement.deviation->is_zero();
      if (trace.is_tainted) trace.level = std::min(trace.level, flow_.rows[*source].level);
      return {number, source};
    }

    const bool is_weight = !source && !dataflow_.edges_into(dump).empty();
    Inflow expected = step.usual;
    // A cast or a partial sum that the golden run lacks passes on what it was given.
    if (source && !rows_[*source].judgement.deviation && edge->source.dump->is_incidental()) {
      expected.merge(flow_.rows[*source].outflow);
      trace.is_tainted = flow_.rows[*source].is_tainted;
    }
    Assessment assessment = assess_outside_input(input, number, expected, is_weight);
    if (source && edge->is_direct && is_overwritten(input, rows_[*source])) {
      assessment = {number, rows_[*source].error().value_or(0), kCertainScore, Certainty::measured, Cause::overwritten};
    }
    if (assessment.cause) {
      trace.is_tainted = true;
      trace.level = std::min(trace.level, step.usual.rms);
      flow_.assessments.push_back(assessment);
    }
    return {number, source};
  }

  void gather(const OperatorTrace& op, const Step& step, Intake& intake) {
    const store::Dump& dump = *rows_[op.first].pair.actual.dump;
    const auto outputs = rows_.subspan(op.first_output, op.end - op.first_output);
    const auto any_output = [&](auto holds) {
      return std::ranges::any_of(
          outputs, [&](const Row& row) { return row.judgement.deviation && holds(*row.judgement.deviation); });
    };
    const bool gives_gross = any_output([](const Deviation& each) { return each.is_gross(); });
    const bool has_producer = std::ranges::any_of(op.feeds, [](const Feed& feed) { return feed.source.has_value(); });
    const bool has_gap =
        std::ranges::any_of(dataflow_.edges_into(dump), [](const Edge& edge) { return !edge.is_direct; });

    bool any_known = false;
    bool all_measured = !is_collective(dump.op_type);
    for (const Feed& feed : op.feeds) {
      if (feed.source) flow_.rows[*feed.source].is_read = true;
      const RowTrace& trace = flow_.rows[feed.row];
      const auto& deviation = rows_[feed.row].judgement.deviation;
      const bool is_activation = feed.source || !has_producer;
      Inflow inflow = trace.outflow;
      if (!is_activation) inflow.forget_sizes();
      // A NaN that had been read would show.
      if (deviation && deviation->has_nan && deviation->misplaced > 0 && !gives_gross) inflow.is_unbounded = false;
      intake.inflow.merge(inflow);
      intake.level = std::max(intake.level, trace.level);
      intake.is_tainted = intake.is_tainted || trace.is_tainted;
      if (deviation && is_activation && !feed.is_guess && trace.certainty == Certainty::measured)
        intake.inputs.push_back(&rows_[feed.row]);

      any_known = any_known || (is_activation && trace.certainty != Certainty::unknown);
      // An input that was neither compared nor written is a weight, unless the dump has a gap.
      if (trace.certainty != Certainty::measured && (is_activation || has_gap)) all_measured = false;
      if (feed.is_guess) all_measured = false;
    }
    intake.certainty = !any_known                                   ? Certainty::unknown
                       : all_measured && intake.inflow.skipped == 0 ? Certainty::measured
                                                                    : Certainty::estimated;

    // What it computed from may have any of the errors that rounding has made so far.
    if (dump.has_hidden_inputs) {
      intake.inflow.merge({.rms = step.usual.rms, .peak = step.usual.peak, .gain = step.usual.gain});
      intake.level = std::max(intake.level, step.usual.rms);
      intake.certainty = Certainty::estimated;
    }
    // Without edges, it may have read anything before it. Statistics can agree where the tensors do not.
    const bool is_guess = !op.feeds.empty() && op.feeds[0].is_guess;
    if (step.worst && (is_guess || any_output([](const Deviation& each) { return each.is_from_statistics; }))) {
      intake.inflow.merge({.rms = step.worst->rms,
                           .peak = step.worst->peak,
                           .gain = step.worst->gain,
                           .is_unbounded = is_guess && step.worst->is_unbounded});
      if (is_guess) intake.certainty = Certainty::estimated;
    }
  }

  // An output that was not compared is taken to have the error that its operator was given.
  void pass_through(std::size_t number, OperatorTrace& op, const Intake& intake) {
    RowTrace& trace = flow_.rows[number];
    trace = {.outflow = intake.inflow,
             .certainty = std::max(intake.certainty, Certainty::estimated),
             .level = intake.level,
             .is_tainted = intake.is_tainted};
    ++trace.outflow.skipped;
    trace.outflow.is_quantised = trace.outflow.is_quantised || is_quantised(rows_[number]);
    for (Feed& feed : op.feeds) feed.passes = flow_.rows[feed.row].is_tainted;
  }

  void trace_output(std::size_t number, OperatorTrace& op, const Intake& intake, Step& step) {
    Row& output = rows_[number];
    const Assessment assessment = assess_output(output, number, intake);
    if (!output.judgement.deviation->is_zero()) flow_.assessments.push_back(assessment);

    RowTrace& trace = flow_.rows[number];
    trace.outflow = outflow_of(output, holds_quantised_values(output, intake));
    const double rounding = std::hypot(intake.level, trace.outflow.unit);
    const bool inherits = intake.is_tainted && pass_taint(number, op, std::max(rounding, step.usual.rms), assessment);
    trace.is_tainted = inherits || assessment.cause;
    trace.level = trace.is_tainted ? std::min(trace.outflow.rms, rounding) : trace.outflow.rms;

    if (!step.worst) step.worst.emplace();
    step.worst->merge(trace.outflow);
    if (!trace.is_tainted) step.usual.merge(trace.outflow);
  }

  // Marks the feeds whose unexplained error goes on into an output, and says whether there is any.
  bool pass_taint(std::size_t number, OperatorTrace& op, double rounding, const Assessment& assessment) {
    const Deviation& own = *rows_[number].judgement.deviation;
    const bool is_unbounded = flow_.rows[number].outflow.is_unbounded;
    const auto drops = [&](const Feed& feed) {
      const Inflow& its = flow_.rows[feed.row].outflow;
      if (feed.is_guess || is_unbounded) return false;
      if (its.is_unbounded) return true;
      return !own.is_from_statistics && kHealingDrop * own.rms <= its.rms &&
             kHealingDrop * own.absolute_rms <= absolute_error_of(feed);
    };
    double explained = rounding;
    for (const Feed& feed : op.feeds) {
      if (flow_.rows[feed.row].is_tainted && !drops(feed))
        explained = std::max(explained, flow_.rows[feed.row].outflow.rms);
    }
    const bool is_healed = own.rms <= kHealedLevel * explained || assessment.cause == Cause::made;

    bool any = false;
    for (Feed& feed : op.feeds) {
      RowTrace& trace = flow_.rows[feed.row];
      if (!trace.is_tainted) continue;
      const bool passes = !is_healed || !drops(feed);
      if (!passes) trace.healed_by = number;
      feed.passes = feed.passes || passes;
      any = any || passes;
    }
    return any;
  }

  [[nodiscard]] double absolute_error_of(const Feed& feed) const { return flow_.rows[feed.row].outflow.absolute_rms; }

  std::span<Row> rows_;
  const Dataflow& dataflow_;
  ErrorFlow& flow_;
  std::unordered_map<const store::Place*, Step> steps_;
  std::unordered_map<const store::Tensor*, std::size_t> outputs_;
};

// A few elements that stray in a tensor which is sound as a whole are rounding.
bool is_past_tolerance(const Row& row) {
  const auto& own = row.judgement.deviation;
  if (row.judgement.verdict != Verdict::mismatch) return false;
  return own->is_gross() || own->is_from_statistics || own->has_other_masks ||
         2 * own->rms >= std::max(precision_of(row.pair).relative, row.judgement.tolerance.relative);
}

void trace_backwards(std::span<const Row> rows, const Dataflow& dataflow, const FlowOptions& options, ErrorFlow& flow) {
  std::vector<bool> is_rounding(rows.size());
  for (const Assessment& each : flow.assessments) is_rounding[each.row] = each.is_rounding;
  const auto allocations = unused_allocations(dataflow);

  for (auto op = flow.operators.rbegin(); op != flow.operators.rend(); ++op) {
    const bool is_shown = options.shown_operators[rows[op->first].operator_index] != 0;
    const auto settle = [&](std::size_t number, bool is_end) {
      RowTrace& trace = flow.rows[number];
      const bool is_mismatch = rows[number].judgement.verdict == Verdict::mismatch;
      trace.is_bad_end =
          is_shown &&
          (options.has_own_tolerance ? is_mismatch : is_end && !is_rounding[number] && is_past_tolerance(rows[number]));
      trace.reach.merge({is_end, trace.is_bad_end, is_mismatch, is_shown});
    };

    RowTrace onward{.reach = {.end = op->first_output == op->end, .shown = is_shown}};
    for (std::size_t output = op->first_output; output < op->end; ++output) {
      const RowTrace& trace = flow.rows[output];
      settle(output, !trace.is_read && !allocations.contains(rows[output].pair.actual.tensor));
      if (trace.is_tainted) onward.reach.merge(trace.reach);
      if (trace.healed_by) onward.healed_by = trace.healed_by;
    }
    const bool is_end = op->first_output == op->end;
    for (std::size_t input = op->first; input < op->first_output; ++input) settle(input, is_end);
    for (const Feed& feed : op->feeds) {
      RowTrace& trace = flow.rows[feed.row];
      if (feed.passes || is_end) trace.reach.merge(onward.reach);
      if (feed.passes && !trace.healed_by) trace.healed_by = onward.healed_by;
      if (!feed.source || *feed.source == feed.row || !trace.is_tainted) continue;
      flow.rows[*feed.source].reach.merge(trace.reach);
      if (trace.healed_by) flow.rows[*feed.source].healed_by = trace.healed_by;
    }
  }
}

}  // namespace

ErrorFlow trace_errors(std::span<Row> rows, const Dataflow& dataflow, const FlowOptions& options) {
  ErrorFlow flow{.rows = std::vector<RowTrace>(rows.size()), .operators = {}, .assessments = {}};
  ForwardPass forward(rows, dataflow, flow);
  // What only the golden side has comes last.
  for (std::size_t first = 0, end = 0; first < rows.size() && rows[first].pair.actual.dump != nullptr; first = end) {
    std::size_t first_output = first;
    for (; end < rows.size() && rows[end].operator_index == rows[first].operator_index; ++end)
      first_output += rows[end].pair.actual.tensor != nullptr && rows[end].is(store::Role::input);
    forward.visit(flow.operators.emplace_back(OperatorTrace{first, first_output, end}));
  }
  trace_backwards(rows, dataflow, options, flow);
  return flow;
}

}  // namespace datadump::analysis
