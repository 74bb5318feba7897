#include "runtime/analysis/blame/error_flow.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "runtime/analysis/dataflow/allocations.hpp"
#include "runtime/analysis/dataflow/contents.hpp"
#include "runtime/analysis/measure/arguments.hpp"

namespace datadump::analysis {
namespace {

constexpr std::size_t kMaxGuessedEdges = 8;

// For an input that differs more than its source: no part can differ more than the whole.
bool was_changed(const Edge& edge, const Row& source) {
  const auto& of_whole = source.judgement.deviation;
  return (of_whole && !of_whole->is_from_statistics && !is_whole(*edge.input, *edge.source.tensor)) ||
         differs_from_source(edge);
}

// Whether an input has errors that the output which it reads did not have.
bool differs_more(const Row& input, const Row& source, const Edge& edge) {
  const Deviation& read = *input.judgement.deviation;
  if (!source.judgement.deviation) return input.is_mismatch();
  const Deviation& written = *source.judgement.deviation;
  if (read.has_other_shape || written.has_other_shape) return read.has_other_shape && !written.has_other_shape;
  // The extremes of a part are other elements than those of the whole, and may well be further off.
  if (read.is_from_statistics && read.count != written.count) return was_changed(edge, source);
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
  return ours != theirs && std::max(ours, theirs) > kFloat32Unit;
}

class ForwardPass {
 public:
  ForwardPass(ErrorFlow& flow, const Dataflow& dataflow, const Rules& rules)
      : rows_(flow.rows), errors_(flow.errors), flow_(flow), dataflow_(dataflow), rules_(rules) {}

  void visit(OperatorRows& op, std::size_t node) {
    const store::Dump& dump = *rows_[op.first].pair.actual.dump;
    Step& step = steps_[dump.place];
    Context context{.step = step.history, .outputs = rows_.subspan(op.first_output, op.end - op.first_output)};
    context.is_source = dataflow_.knows_inputs_of(dump) && dataflow_.edges_into(dump).empty() && !has_inputs(dump) &&
                        !dump.has_hidden_inputs;
    op.edges.clear();
    for (std::size_t input = op.first; input < op.first_output; ++input)
      op.edges.push_back(visit_input(input, step.history));
    for (const Edge& edge : dataflow_.edges_into(dump)) {
      if (edge.input != nullptr) continue;
      op.edges.push_back({outputs_.at(edge.source.tensor), outputs_.at(edge.source.tensor)});
      context.inputs.skipped = std::max(context.inputs.skipped, edge.skipped);
    }
    if (!dataflow_.knows_inputs_of(dump)) {
      for (const std::size_t output : step.last_outputs) op.edges.push_back({output, output, true});
    }
    gather(op, dump, context);
    // What one run does before it calls the model only prepares an input.
    context.is_source |= rows_[op.first].pair.stretch != nullptr && context.activations.empty() &&
                         dump.scope() == dump_data::kOutsideScope;
    if (op.first < op.first_output) context.first_input = rows_[op.first].judgement.deviation;
    step.history.has_narrowing |= std::ranges::any_of(rows_.subspan(op.first, op.end - op.first), is_narrowed);
    step.last_outputs.clear();
    if (op.first_output == op.end) {
      for (const InputEdge& edge : op.edges) flow_.spread.links.emplace_back(edge.row, node);
    }
    for (std::size_t output = op.first_output; output < op.end; ++output) {
      if (rows_[output].pair.actual.tensor == nullptr) continue;
      visit_output(output, node, context, step.history);
      outputs_[rows_[output].pair.actual.tensor] = output;
      if (step.last_outputs.size() < kMaxGuessedEdges) step.last_outputs.push_back(output);
    }
    for (std::size_t output = op.first_output; output < op.end; ++output) {
      if (errors_[output].is_tainted) flow_.spread.links.emplace_back(node, output);
    }
  }

 private:
  struct Step {
    StepHistory history;
    std::vector<std::size_t> last_outputs;
  };

  InputEdge visit_input(std::size_t number, const StepHistory& step) {
    Row& input = rows_[number];
    const store::Dump& dump = *input.pair.actual.dump;
    const Edge* edge = dataflow_.edge_into(dump, *input.pair.actual.tensor);
    const auto source = edge != nullptr ? std::optional(outputs_.at(edge->source.tensor)) : std::nullopt;
    ErrorBound& error = errors_[number];
    if (!input.judgement.deviation || holds_result(dump, *input.pair.actual.tensor)) {
      error = {.is_quantised = !input.judgement.deviation && content_of(input) == Content::quantised,
               .certainty = Certainty::unknown};
      return {source.value_or(number), source};
    }
    error = ErrorBound::of(input, content_of(input, source && errors_[*source].golden_rms > 0));
    error.origin = source ? errors_[*source].origin : number;
    if (source && !differs_more(input, rows_[*source], *edge)) {
      error.is_tainted = errors_[*source].is_tainted && !input.judgement.deviation->is_zero();
      if (error.is_tainted) error.explained = std::min(error.explained, errors_[*source].explained);
    } else if (!input.judgement.deviation->is_zero()) {
      visit_unexplained_input(number, edge, source, step);
    }
    if (source && error.is_tainted) flow_.spread.links.emplace_back(*source, number);
    return {number, source};
  }

  // For an input without an edge. If nothing names it, it is one beside an input that has an edge.
  [[nodiscard]] bool is_weight(const Operand& input) const {
    const store::Dump& dump = *input.dump;
    if (dump.call && dump.call->producer_of(input.tensor->index) != nullptr) return false;
    return !dump.name_of(*input.tensor).empty() || !dataflow_.edges_into(dump).empty();
  }

  // Its producer may only have been left out, so it may have the usual error of the step.
  void visit_unexplained_input(std::size_t number, const Edge* edge, std::optional<std::size_t> source,
                               const StepHistory& step) {
    Row& input = rows_[number];
    ErrorBound& error = errors_[number];
    const bool seems_changed = source && edge->is_direct && was_changed(*edge, rows_[*source]);
    const bool is_intact =
        source && (seems_changed || input.is_mismatch()) && has_values_of(*edge->input, *edge->source.tensor);
    Context context{
        .inputs = step.usual.only_relative(),
        .step = step,
        .is_weight = !source && is_weight(input.pair.actual),
        .is_overwritten = seems_changed && !is_intact,
        .is_other_part = is_intact && (rows_[*source].judgement.deviation || edge->source.dump->is_incidental())};
    // A cast or a partial sum that the golden run lacks passes on what it was given.
    if (source && !rows_[*source].judgement.deviation && edge->source.dump->is_incidental()) {
      context.inputs = context.inputs.merged(errors_[*source].only_relative());
      error.is_tainted = errors_[*source].is_tainted;
    }
    context.inputs.certainty = context.is_overwritten ? Certainty::measured
                               : context.is_weight    ? Certainty::estimated
                                                      : Certainty::unknown;
    const Content content = content_of(input) == Content::real ? Content::real : Content::index;
    ScoreCase asked{input, *input.judgement.deviation, coarser_type(input), content, context};
    Assessment assessment = assess(rules_, kInput, input, asked);
    if (!assessment.cause) return;
    assessment.row = number;
    assessment.input_error = context.is_overwritten ? rows_[*source].error().value_or(0) : 0;
    flow_.assessments.push_back(assessment);
    error.is_tainted = true;
    error.origin = number;
    error.explained = std::min(error.explained, step.usual.rms);
  }

  void gather(OperatorRows& op, const store::Dump& dump, Context& context) {
    const bool has_producer =
        std::ranges::any_of(op.edges, [](const InputEdge& edge) { return edge.source.has_value(); });
    const bool has_gap = !std::ranges::all_of(dataflow_.edges_into(dump), &Edge::is_direct);
    bool any_known = false;
    bool all_measured = true;
    for (InputEdge& edge : op.edges) {
      const auto& deviation = rows_[edge.row].judgement.deviation;
      const ErrorBound& error = errors_[edge.row];
      const bool is_activation = edge.source || !has_producer;
      const bool is_measured = error.certainty == Certainty::measured && !edge.is_guess;
      edge.error = &error;
      edge.has_nan = deviation && deviation->has_nan && deviation->misplaced > 0;
      edge.is_computed = error.is_tainted && rows_[error.origin].is(store::Role::output) &&
                         !flow_.operators[rows_[error.origin].operator_index].edges.empty();
      context.inputs = context.inputs.merged(is_activation ? error : error.without_sizes());
      if (deviation && is_activation && is_measured) context.activations.push_back(&rows_[edge.row]);
      any_known |= is_activation && error.certainty != Certainty::unknown;
      // An input that was neither compared nor written is a weight, unless the dump has a gap.
      all_measured &= is_measured || !(is_activation || has_gap);
    }
    context.inputs.certainty = !any_known                                    ? Certainty::unknown
                               : all_measured && context.inputs.skipped == 0 ? Certainty::measured
                                                                             : Certainty::estimated;
    context.edges = op.edges;
  }

  void visit_output(std::size_t number, std::size_t node, Context& context, StepHistory& step) {
    Row& output = rows_[number];
    const auto chance = flow_.chances.find(number);
    context.chance = chance != flow_.chances.end() ? chance->second : 1;
    const double first_input_error = context.first_input ? context.first_input->rms : 0;
    // A program may compute an argument from a tensor, and so with that one's rounding.
    const double slack = std::min(kLargestSmallError, kRmsLimit * std::max(first_input_error, step.usual.unit));
    output.other_arguments = other_arguments(output.pair, slack);
    const bool is_compared = output.judgement.deviation.has_value();
    const Deviation own = output.judgement.deviation.value_or(Deviation());
    const Content content = content_of(output, context.inputs.golden_rms > 0, context.activations);
    ScoreCase asked{output, own, is_compared ? coarser_type(output) : DataType::undefined, content, context};
    Assessment assessment = assess(rules_, kOutput, output, asked);
    assessment.row = number;
    assessment.first_input_error = first_input_error;
    if (!own.is_zero() || output.is_mismatch()) flow_.assessments.push_back(assessment);
    step.has_other_choice |= content == Content::index && output.is_mismatch();

    bool is_tainted = assessment.cause.has_value();
    std::size_t origin = number;
    for (const InputEdge& edge : context.edges) {
      if (!edge.error->is_tainted) continue;
      if (std::ranges::count(asked.healed, edge.row) > 0) {
        flow_.spread.reach[edge.row].healed_by = number;
      } else {
        flow_.spread.links.emplace_back(edge.row, node);
        is_tainted = true;
        origin = std::min(origin, edge.error->origin);
      }
    }
    ErrorBound& error = errors_[number];
    if (!is_compared) {  // it is taken to have the error that its operator was given
      error = asked.inputs;
      error.certainty = std::max(error.certainty, Certainty::estimated);
      error.is_quantised |= content == Content::quantised;
      error.origin = origin;
      ++error.skipped;
      return;
    }
    error = ErrorBound::of(output, content);
    error.is_tainted = is_tainted;
    error.origin = origin;
    if (is_tainted) error.explained = std::min(error.rms, std::hypot(asked.inputs.explained, error.unit));
    step.worst = step.worst.value_or(ErrorBound()).merged(error);
    if (!is_tainted) step.usual = step.usual.merged(error);
  }

  std::span<Row> rows_;
  std::span<ErrorBound> errors_;
  ErrorFlow& flow_;
  const Dataflow& dataflow_;
  const Rules& rules_;
  std::unordered_map<const store::Place*, Step> steps_;
  std::unordered_map<const store::Tensor*, std::size_t> outputs_;
};

// By row: the outputs that the model returns, and those that nothing in their step reads.
std::vector<bool> find_results(const ErrorFlow& flow, const Dataflow& dataflow) {
  const auto allocations = unused_allocations(dataflow);
  std::unordered_set<const store::Tensor*> returned;
  for (const Return& each : dataflow.returns()) {
    if (each.declared->module.empty()) returned.insert(each.source.tensor);
  }
  std::vector<bool> results(flow.rows.size());
  for (const OperatorRows& op : flow.operators) {
    const Row& first = flow.rows[op.first];
    for (std::size_t i = op.first_output; i < op.end; ++i)
      results[i] = !flow.rows[i].pair.is_inside_stretch && !allocations.contains(flow.rows[i].pair.actual.tensor);
    for (const InputEdge& edge : op.edges) {
      if (!edge.source) continue;
      const Operand& source = flow.rows[*edge.source].pair.actual;
      if (source.dump->place != first.pair.actual.dump->place) continue;
      results[*edge.source] = returned.contains(source.tensor) && first.pair.stretch == nullptr;
      if (first.pair.stretch != nullptr && returned.contains(source.tensor)) returned.insert(first.pair.actual.tensor);
    }
  }
  return results;
}

// As the mean that a norm keeps for its backward pass is. It can be at fault, but its rounding hurts nobody.
bool is_by_product(const Row& row) {
  const auto& [dump, tensor] = row.pair.actual;
  return dump->call && row.is(store::Role::output) && tensor->index > 0 && !dump->gradient_scope() &&
         dump->name_of(*tensor).empty() && row.pair.stretch == nullptr && content_of(row) == Content::real;
}

// Whether an operator gives only indices or flags. Its result may hide any error of what it read, and heals none.
bool is_choice(std::span<const Row> outputs) {
  return !outputs.empty() && std::ranges::all_of(outputs, [](const Row& row) {
    return row.judgement.deviation && content_of(row, /*from_reals=*/true) == Content::index;
  });
}

}  // namespace

void trace_errors(ErrorFlow& flow, const Dataflow& dataflow, const Rules& rules) {
  const std::size_t rows = flow.rows.size();
  flow.assessments.clear();
  flow.wrong_results.clear();
  flow.errors.assign(rows, {});
  flow.spread.reach.assign(rows + flow.operators.size(), {});
  ForwardPass forward(flow, dataflow, rules);
  for (std::size_t i = 0; i < flow.operators.size(); ++i) forward.visit(flow.operators[i], rows + i);
  const std::vector<bool> results = find_results(flow, dataflow);
  for (std::size_t i = 0; i < flow.operators.size(); ++i) {
    const OperatorRows& op = flow.operators[i];
    flow.spread.reach[rows + i] = {.end = op.first_output == op.end, .shown = op.is_shown};
    const bool chooses = is_choice(std::span(flow.rows).subspan(op.first_output, op.end - op.first_output));
    for (std::size_t number = op.first; number < op.end; ++number) {
      const Row& row = flow.rows[number];
      const bool is_end = number < op.first_output ? op.first_output == op.end : results[number];
      const bool is_chosen_from =
          chooses && number < op.first_output && row.judgement.deviation && content_of(row) == Content::real;
      const bool is_wrong = op.is_shown && row.is_mismatch() &&
                            (flow.has_own_tolerance || (is_end && !row.is_tolerated && !is_by_product(row)));
      flow.spread.reach[number] = {is_end || is_chosen_from, is_wrong, row.is_mismatch(), op.is_shown,
                                   flow.spread.reach[number].healed_by};
      if (is_wrong) flow.wrong_results.push_back(number);
    }
  }
  flow.spread.settle();
}

}  // namespace datadump::analysis
