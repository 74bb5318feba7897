#include "runtime/analysis/blame/fault_flow.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>

#include "runtime/analysis/blame/absorption.hpp"
#include "runtime/analysis/dataflow/allocations.hpp"
#include "runtime/analysis/dataflow/contents.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Role;
using store::Tensor;

struct SpecialOutput {
  Checked value;
  History history = {};
  bool is_filled = false;  // it is a buffer, and its special values are where nothing has been written yet
  bool is_read = false;
  bool hurts = false;
};

// An input that had special values when its operator read it, or that was overwritten.
struct SpecialInput {
  const Tensor* input;  // null for a guess
  Checked value;        // its producer's, if the input shows the operator's result
  History history = {};
  const Dump* producer = nullptr;
  SpecialOutput* source = nullptr;
  bool is_overwritten = false;
  bool is_unknown = false;  // it is a guess; or it shows the operator's result, and no dumped operator wrote it
  bool passes = false;      // its special values go on into an output
  bool hurts = false;
};

struct Node {
  const Dump* dump;
  CheckedOperator checked = {};
  std::vector<SpecialInput> inputs = {};
  std::vector<SpecialOutput> outputs = {};
  bool are_inputs_checked = true;
};

MaskSignature signature_of(const Dump& dump, const Checked& output) {
  return {dump.op_type, output.statistics->count, output.statistics->negative_infinities};
}

class FaultFlow {
 public:
  FaultFlow(const Dataflow& dataflow, const RunStatistics& statistics, bool strict, MaskSignatures& masks)
      : dataflow_(dataflow), statistics_(statistics), strict_(strict), masks_(masks) {}

  Findings trace() {
    for (const Dump* dump : dataflow_.order()) add_node(*dump);
    if (nodes_.empty()) return {};
    allocations_ = unused_allocations(dataflow_);
    for (Node& node : nodes_) trace_forwards(node);
    for (std::size_t i = nodes_.size(); i-- > 0;) trace_backwards(nodes_[i]);
    Findings findings;
    for (const Node& node : nodes_) add_findings(node, findings);
    return findings;
  }

 private:
  [[nodiscard]] Checked checked(const Operand& operand) const {
    return {operand.tensor, statistics_.of(operand), statistics_.approaches_limit(operand)};
  }

  void add_node(const Dump& dump) {
    Node node{.dump = &dump, .are_inputs_checked = has_inputs(dump)};
    for (const Tensor& tensor : dump.tensors) {
      const Checked value = checked({&dump, &tensor});
      if (value.statistics == nullptr) {
        node.are_inputs_checked = node.are_inputs_checked && tensor.role != Role::input;
      } else if (tensor.role == Role::input) {
        add_input(value, node);
      } else {
        node.checked.outputs.push_back(value);
        if (value.is_special()) node.outputs.push_back({value});
      }
    }
    note_absorbed_masks(node);
    if (!dataflow_.knows_inputs_of(dump)) guess_input(node);
    if (node.inputs.empty() && node.outputs.empty()) return;
    for (SpecialOutput& output : nodes_.emplace_back(std::move(node)).outputs) outputs_[output.value.tensor] = &output;
  }

  void add_input(const Checked& dumped, Node& node) {
    SpecialInput input{dumped.tensor, dumped};
    const Edge* edge = dataflow_.edge_into(*node.dump, *dumped.tensor);
    const Statistics* written = edge != nullptr ? statistics_.of(edge->source) : nullptr;
    if (const auto source = outputs_.find(written != nullptr ? edge->source.tensor : nullptr);
        source != outputs_.end()) {
      input.source = source->second;
      input.source->is_read = true;
    }
    if (holds_result(*node.dump, *dumped.tensor)) {
      input.is_unknown = written == nullptr;
      if (written != nullptr) input.value = checked(edge->source);
    } else if (node.dump->call && input.source != nullptr && !edge->is_direct) {
      // It is declared to share memory with that output, whose values it may repeat or hold beside others.
    } else if (written != nullptr && (edge->has_other_bytes() || contradicts(*dumped.tensor, *dumped.statistics,
                                                                             *edge->source.tensor, *written))) {
      input.is_overwritten =
          edge->is_direct && (dumped.is_non_finite() || overwritten_.insert(edge->source.tensor).second);
      if (!edge->is_direct) edge = nullptr;
      input.source = nullptr;
    }
    if (edge != nullptr) input.producer = edge->source.dump;
    node.checked.inputs.push_back(input.value);
    if (input.value.is_special() || input.is_overwritten) node.inputs.push_back(input);
  }

  // Without edges, an overflow is taken to be read by the next task, if that has an output of the same size.
  void guess_input(Node& node) {
    if (nodes_.empty() || nodes_.back().outputs.size() != 1 || node.checked.outputs.size() != 1) return;
    const Dump& last = *nodes_.back().dump;
    SpecialOutput& output = nodes_.back().outputs[0];
    const bool is_next = last.place == node.dump->place && last.position + 1 == node.dump->position &&
                         last.task_id.value_or(0) + 1 == node.dump->task_id.value_or(1);
    const Statistics& values = *output.value.statistics;
    if (!is_next || values.positive_infinities == 0 || values.nans > 0 ||
        values.count != node.checked.outputs[0].statistics->count)
      return;
    output.is_read = true;
    node.inputs.push_back({.input = nullptr, .value = output.value, .source = &output, .is_unknown = true});
  }

  // Where the operator that masks cannot be told by its inputs, a layer in which the mask did no harm gives it away.
  void note_absorbed_masks(const Node& node) {
    if (dataflow_.knows_inputs_of(*node.dump)) {
      for (const SpecialInput& input : node.inputs) {
        const bool is_absorbed = input.source != nullptr && node.outputs.empty() && input.value.is_only_negative() &&
                                 absorbs(node.checked, input.value, {});
        if (is_absorbed) masks_.known.insert(signature_of(*input.producer, input.source->value));
      }
      return;
    }
    // Without edges, the next operators are taken for the readers.
    std::vector<MaskSignature>& pending = pending_masks_[node.dump->place];
    if (node.outputs.empty() && !node.checked.outputs.empty()) masks_.known.insert(pending.begin(), pending.end());
    const auto is_negative = [](const SpecialOutput& output) { return output.value.is_only_negative(); };
    if (node.outputs.empty() || !std::ranges::all_of(node.outputs, is_negative)) return pending.clear();
    for (const SpecialOutput& output : node.outputs) pending.push_back(signature_of(*node.dump, output.value));
  }

  [[nodiscard]] bool is_known_mask(MaskSignature signature) const {
    if (masks_.known.contains(signature)) return true;
    masks_.doubted.insert(std::move(signature));
    return false;
  }

  void trace_forwards(Node& node) const {
    for (SpecialInput& input : node.inputs) {
      input.history =
          input.source != nullptr
              ? input.source->history
              : History{!strict_ && !input.is_overwritten && looks_like_mask(input.value), !input.is_overwritten};
    }
    // Beside values that were computed, those of a buffer need not have been read.
    const auto is_computed = [](const SpecialInput& input) {
      return input.value.is_non_finite() && !input.history.is_mask && !input.history.is_from_outside;
    };
    const bool has_computed = std::ranges::any_of(node.inputs, is_computed);
    const bool has_mask =
        std::ranges::any_of(node.inputs, [](const SpecialInput& input) { return input.history.is_mask; });
    const bool is_source = dataflow_.knows_inputs_of(*node.dump) && !has_inputs(*node.dump);

    for (SpecialOutput& output : node.outputs) {
      History& history = output.history;
      history.is_from_outside = is_source;
      bool inherits = false;
      for (SpecialInput& input : node.inputs) {
        if (!input.value.is_non_finite() || !output.value.is_non_finite()) continue;
        if (!strict_ && (input.history.is_mask || (has_computed && !is_computed(input)))) continue;
        inherits = input.passes = true;
        history.is_from_outside = input.history.is_from_outside;
        history.was_reduced = history.was_reduced || input.history.was_reduced ||
                              output.value.statistics->count < input.value.statistics->count;
        output.is_filled = output.is_filled || (history.is_from_outside &&
                                                fills(node.checked, input.value, output.value, input.is_unknown));
      }
      history.is_mask = !strict_ && output.value.may_be_mask() &&
                        ((!inherits && (has_mask || was_masked_by(node.checked, output.value))) ||
                         is_known_mask(signature_of(*node.dump, output.value)));
    }
  }

  void trace_backwards(Node& node) const {
    bool outputs_hurt = false;
    for (SpecialOutput& output : node.outputs) {
      const bool is_unused = output.is_filled || allocations_.contains(output.value.tensor);
      const bool is_result = !output.is_read && !is_unused;
      const bool has_saturated = !output.value.is_non_finite() && !is_given_scalar(output.value, output.history);
      output.hurts = strict_ || (!output.history.is_mask && (output.hurts || is_result || has_saturated));
      outputs_hurt = outputs_hurt || (output.hurts && output.value.is_non_finite());
    }
    const bool has_non_finite_output = std::ranges::any_of(node.checked.outputs, &Checked::is_non_finite);
    for (SpecialInput& input : node.inputs) {
      const bool is_absorbed = has_non_finite_output ? input.value.is_non_finite() || input.history.is_mask
                                                     : absorbs(node.checked, input.value, input.history);
      input.hurts = strict_ || input.is_overwritten || (input.passes ? outputs_hurt : !is_absorbed);
      if (input.source != nullptr && input.hurts) input.source->hurts = true;
    }
  }

  // An input that shows the operator's result goes with the outputs.
  static std::unordered_set<const Tensor*> hurting_tensors(const Node& node) {
    std::unordered_set<const Tensor*> hurting;
    for (const SpecialOutput& output : node.outputs) {
      if (output.hurts) hurting.insert(output.value.tensor);
    }
    if (!hurting.empty()) {
      for (const Tensor& tensor : node.dump->tensors) {
        if (tensor.role == Role::input && holds_result(*node.dump, tensor)) hurting.insert(&tensor);
      }
    }
    for (const SpecialInput& input : node.inputs) {
      if (input.hurts && input.input != nullptr && !holds_result(*node.dump, *input.input)) hurting.insert(input.input);
    }
    return hurting;
  }

  void add_findings(const Node& node, Findings& findings) const {
    Fault fault{.dump = node.dump, .tensors = {}, .is_harmless = true};
    const auto hurting = hurting_tensors(node);
    for (const Tensor& tensor : node.dump->tensors) {
      const Checked value{&tensor, statistics_.of({node.dump, &tensor})};
      if (value.statistics == nullptr || !value.is_special()) continue;
      const FlaggedTensor flagged{
          .tensor = &tensor, .statistics = *value.statistics, .is_harmless = !hurting.contains(&tensor)};
      if (value.is_non_finite()) {
        fault.tensors.push_back(flagged);
        fault.is_harmless = fault.is_harmless && flagged.is_harmless;
      } else {
        findings.saturations.push_back({node.dump, flagged});
      }
    }

    const auto rank = [&](const SpecialInput& input) {
      const bool decides = input.value.is_non_finite() && !input.is_unknown && (input.hurts || fault.is_harmless);
      return std::tuple(input.is_overwritten, decides, input.value.is_non_finite());
    };
    const auto deciding = std::ranges::max_element(node.inputs, {}, rank);
    if (deciding != node.inputs.end() && rank(*deciding) >= std::tuple(false, true, true)) {
      fault.cause = deciding->is_overwritten ? Cause::overwritten : Cause::inherited;
      fault.input = deciding->input;
      fault.producer = deciding->producer;
    } else if (node.are_inputs_checked && std::ranges::none_of(node.inputs, &SpecialInput::is_unknown)) {
      fault.cause = Cause::made;
    }
    if (fault.cause == Cause::overwritten && !deciding->value.is_non_finite()) {
      if (fault.is_harmless) fault.tensors.clear();
      fault.tensors.insert(fault.tensors.begin(), {deciding->input, *deciding->value.statistics});
      fault.is_harmless = false;
    }
    if (!fault.tensors.empty()) findings.faults.push_back(std::move(fault));
  }

  const Dataflow& dataflow_;
  const RunStatistics& statistics_;
  const bool strict_;
  MaskSignatures& masks_;
  std::deque<Node> nodes_;  // the operators that have a special or an overwritten tensor
  std::unordered_map<const Tensor*, SpecialOutput*> outputs_;
  std::unordered_set<const Tensor*> overwritten_;  // outputs; only the first reader of each is reported
  std::unordered_set<const Tensor*> allocations_;
  std::unordered_map<const store::Place*, std::vector<MaskSignature>> pending_masks_;
};

}  // namespace

Findings trace_faults(const Dataflow& dataflow, const RunStatistics& statistics, bool strict, MaskSignatures& masks) {
  return FaultFlow(dataflow, statistics, strict, masks).trace();
}

}  // namespace datadump::analysis
