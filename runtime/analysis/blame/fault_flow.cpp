#include "runtime/analysis/blame/fault_flow.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "runtime/analysis/blame/engine.hpp"
#include "runtime/analysis/blame/spread.hpp"
#include "runtime/analysis/dataflow/allocations.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Role;
using store::Tensor;

// What the flow knows of a Value, beside what the rules see.
struct Slot {
  const Tensor* tensor;  // null for a guess
  const Dump* producer = nullptr;
  std::optional<std::size_t> source = {};  // the output with special values that this input reads
  bool is_overwritten = false;
  bool is_read = false;
  Trace trace = {};
};

// An operator with a special or an overwritten tensor, by the numbers of all that could be checked.
struct Node {
  const Dump* dump;
  std::size_t first, first_output, end;
  bool are_inputs_checked = true;
};

MaskSignature signature_of(const Dump& dump, const Value& output) {
  return {dump.op_type, output.statistics->count, output.statistics->negative_infinities};
}

class FaultFlow {
 public:
  FaultFlow(const Dataflow& dataflow, const RunStatistics& statistics, const Rules& rules, bool strict,
            MaskSignatures& masks)
      : dataflow_(dataflow), statistics_(statistics), rules_(rules), strict_(strict), masks_(masks) {}

  Findings trace() {
    for (const Dump* dump : dataflow_.order()) add_node(*dump);
    if (nodes_.empty()) return {};
    allocations_ = unused_allocations(dataflow_);
    spread_.reach.resize(values_.size() + nodes_.size());
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      trace_origins(nodes_[i]);
      trace_harm(nodes_[i], values_.size() + i);
    }
    spread_.settle();
    Findings findings;
    for (const Node& node : nodes_) add_findings(node, findings);
    return findings;
  }

 private:
  [[nodiscard]] Value value_of(const Operand& operand) const {
    return {operand.tensor, statistics_.of(operand), statistics_.approaches_limit(operand)};
  }
  [[nodiscard]] std::span<Value> inputs(const Node& node) {
    return {values_.data() + node.first, node.first_output - node.first};
  }
  [[nodiscard]] std::span<Value> outputs(const Node& node) {
    return {values_.data() + node.first_output, node.end - node.first_output};
  }
  [[nodiscard]] bool hurts(std::size_t i) const { return spread_.reach[i].harm; }

  bool ask(Stage stage, const Node& node, std::size_t i, Trace& trace) {
    const bool is_input = i < node.first_output;
    const bool is_known = !is_input && masks_.known.contains(signature_of(*node.dump, values_[i]));
    return !strict_ && settle_value(rules_, stage, is_input ? kScanInput : kScanOutput, values_[i],
                                    {values_[i], inputs(node), outputs(node), is_known}, trace);
  }

  void add_node(const Dump& dump) {
    Node node{&dump, values_.size(), 0, 0, has_inputs(dump)};
    for (const Tensor& input : tensors_of(dump, Role::input)) {
      const Value value = value_of({&dump, &input});
      value.statistics != nullptr ? add_input(dump, value) : static_cast<void>(node.are_inputs_checked = false);
    }
    if (!dataflow_.knows_inputs_of(dump)) guess_input(dump);
    node.first_output = values_.size();
    for (const Tensor& output : tensors_of(dump, Role::output)) {
      const Value value = value_of({&dump, &output});
      if (value.statistics == nullptr) continue;
      if (value.is_special()) special_outputs_[&output] = values_.size();
      values_.push_back(value);
      slots_.push_back({&output});
    }
    node.end = values_.size();
    note_harmless_masks(node);
    for (std::size_t i = node.first; i < node.end; ++i) {
      if (values_[i].is_special() || slots_[i].is_overwritten) return nodes_.push_back(node);
    }
    values_.resize(node.first);
    slots_.resize(node.first);
  }

  void add_input(const Dump& dump, Value value) {
    Slot& slot = slots_.emplace_back(Slot{value.tensor});
    const Edge* edge = dataflow_.edge_into(dump, *value.tensor);
    const Statistics* written = edge != nullptr ? statistics_.of(edge->source) : nullptr;
    if (const auto source = special_outputs_.find(written != nullptr ? edge->source.tensor : nullptr);
        source != special_outputs_.end()) {
      slot.source = source->second;
      slots_[source->second].is_read = true;
    }
    // One that is declared to share memory with an output may repeat its values, or hold them beside others.
    const bool overlaps = dump.call && slot.source && !edge->is_direct;
    // Only a mask is worth reading again: after a NaN, every tensor has one.
    const bool looks_behind = value.is_only_negative();
    if (holds_result(dump, *value.tensor)) {
      if (written != nullptr) value = value_of(edge->source);
      value.is_unknown = written == nullptr;
    } else if (written != nullptr && !overlaps &&
               differs_from_source(*edge, *value.statistics, *written, looks_behind)) {
      slot.is_overwritten =
          edge->is_direct && (value.is_non_finite() || overwritten_.insert(edge->source.tensor).second);
      slot.source.reset();
      if (!edge->is_direct) edge = nullptr;
    }
    if (edge != nullptr) slot.producer = edge->source.dump;
    values_.push_back(value);
  }

  // Without edges, an overflow is taken to be read by the next task, if that has one output of the same size.
  void guess_input(const Dump& dump) {
    const std::span<const Tensor> own = tensors_of(dump, Role::output);
    if (nodes_.empty() || outputs(nodes_.back()).size() != 1 || own.size() != 1) return;
    const Dump& last = *nodes_.back().dump;
    const std::size_t source = nodes_.back().first_output;
    Value value = values_[source];
    const Statistics* result = statistics_.of({&dump, own.data()});
    const bool is_next = last.place == dump.place && last.position + 1 == dump.position &&
                         last.task_id.value_or(0) + 1 == dump.task_id.value_or(1);
    if (!is_next || result == nullptr || value.statistics->positive_infinities == 0 || value.statistics->nans > 0 ||
        value.statistics->count != result->count)
      return;
    slots_[source].is_read = value.is_unknown = true;
    values_.push_back(value);
    slots_.push_back({.tensor = nullptr, .source = source});
  }

  // Remembers each -Inf output that did no harm; equal outputs elsewhere are masks too.
  void note_harmless_masks(const Node& node) {
    const bool is_clean = std::ranges::none_of(outputs(node), &Value::is_special);
    if (dataflow_.knows_inputs_of(*node.dump)) {
      for (std::size_t i = node.first; is_clean && i < node.first_output; ++i) {
        Trace unused;
        if (slots_[i].source && values_[i].is_only_negative() && ask(Stage::absorption, node, i, unused))
          masks_.known.insert(signature_of(*slots_[i].producer, values_[*slots_[i].source]));
      }
      return;
    }
    // Without edges, the next operators are taken for the readers.
    std::vector<MaskSignature>& pending = pending_masks_[node.dump->place];
    if (is_clean && !outputs(node).empty()) masks_.known.insert(pending.begin(), pending.end());
    const auto is_other = [](const Value& output) { return output.is_special() && !output.is_only_negative(); };
    if (is_clean || std::ranges::any_of(outputs(node), is_other)) return pending.clear();
    for (const Value& output : outputs(node)) {
      if (output.is_special()) pending.push_back(signature_of(*node.dump, output));
    }
  }

  void trace_origins(const Node& node) {
    for (std::size_t i = node.first; i < node.first_output; ++i) {
      const Value* source = slots_[i].source ? &values_[*slots_[i].source] : nullptr;
      values_[i].is_mask = source != nullptr && source->is_mask && values_[i].is_special();
      values_[i].is_from_outside = source != nullptr ? source->is_from_outside : !slots_[i].is_overwritten;
      values_[i].was_reduced = source != nullptr && source->was_reduced;
    }
    const bool gives_non_finite = std::ranges::any_of(outputs(node), &Value::is_non_finite);
    for (std::size_t i = node.first; i < node.first_output; ++i) {
      Value& input = values_[i];
      if (input.is_special()) ask(Stage::origin, node, i, slots_[i].trace);
      input.passes = gives_non_finite && input.is_non_finite() && !input.is_mask && !input.is_unused;
    }
    for (std::size_t i = node.first_output; i < node.end; ++i) {
      Value& output = values_[i];
      if (!output.is_special()) continue;
      output.is_from_outside = dataflow_.knows_inputs_of(*node.dump) && !has_inputs(*node.dump);
      for (const Value& input : inputs(node)) {
        if (!input.passes || !output.is_non_finite()) continue;
        // Once they have spread into other values, they are no longer the unused part of a buffer.
        const bool has_spread =
            inputs(node).size() > 1 && output.statistics->nans > input.statistics->nans && input.statistics->nans > 0;
        output.is_from_outside = input.is_from_outside && !has_spread;
        output.was_reduced |= input.was_reduced || output.statistics->count < input.statistics->count;
      }
      ask(Stage::origin, node, i, slots_[i].trace);
      if (!strict_ && output.may_be_mask() && !output.is_mask) masks_.doubted.insert(signature_of(*node.dump, output));
    }
  }

  void trace_harm(const Node& node, std::size_t number) {
    const bool gives_non_finite = std::ranges::any_of(outputs(node), &Value::is_non_finite);
    for (std::size_t i = node.first; i < node.end; ++i) {
      const Value& value = values_[i];
      Slot& slot = slots_[i];
      bool& harm = spread_.reach[i].harm = slot.is_overwritten || (strict_ && value.is_special());
      if (!value.is_special() || value.is_mask) continue;
      if (i >= node.first_output) {
        const bool is_result = !slot.is_read && !value.is_unused && !allocations_.contains(slot.tensor);
        harm |= is_result || (!value.is_non_finite() && !ask(Stage::absorption, node, i, slot.trace));
        if (value.is_non_finite()) spread_.links.emplace_back(number, i);
        continue;
      }
      if (slot.source) spread_.links.emplace_back(*slot.source, i);
      if (value.passes) spread_.links.emplace_back(i, number);
      harm |= gives_non_finite ? !value.is_non_finite() : !ask(Stage::absorption, node, i, slot.trace);
    }
  }

  void add_findings(const Node& node, Findings& findings) {
    Fault fault{.dump = node.dump, .tensors = {}, .is_harmless = true};
    bool outputs_hurt = false;
    for (std::size_t i = node.first_output; i < node.end; ++i) outputs_hurt |= hurts(i);
    for (std::size_t i = node.first; i < node.end; ++i) {
      const Tensor* tensor = slots_[i].tensor;
      if (tensor == nullptr) continue;
      const Value dumped = value_of({node.dump, tensor});
      if (!dumped.is_special()) continue;
      const bool shows_result = i < node.first_output && holds_result(*node.dump, *tensor);
      FlaggedTensor flagged{
          tensor, *dumped.statistics, {}, !(shows_result ? outputs_hurt : hurts(i)), std::move(slots_[i].trace)};
      if (dumped.is_non_finite()) {
        fault.is_harmless &= flagged.is_harmless;
        fault.tensors.push_back(std::move(flagged));
      } else {
        findings.saturations.push_back({node.dump, std::move(flagged)});
      }
    }
    find_cause(node, fault);
    if (!fault.tensors.empty()) findings.faults.push_back(std::move(fault));
  }

  void find_cause(const Node& node, Fault& fault) const {
    std::optional<std::size_t> deciding;
    bool is_known = node.are_inputs_checked;
    for (std::size_t i = node.first; i < node.first_output; ++i) {
      const Value& input = values_[i];
      const bool is_inherited = input.is_non_finite() && !input.is_unknown && (hurts(i) || fault.is_harmless);
      const auto weight = [&](std::size_t each) {
        return std::pair(slots_[each].is_overwritten, values_[each].is_non_finite());
      };
      if ((is_inherited || slots_[i].is_overwritten) && (!deciding || weight(i) > weight(*deciding))) deciding = i;
      is_known &= !(input.is_unknown && input.is_special());
    }
    fault.cause = !deciding                          ? (is_known ? Cause::made : Cause::unknown)
                  : slots_[*deciding].is_overwritten ? Cause::overwritten
                                                     : Cause::inherited;
    if (!deciding) return;
    fault.input = slots_[*deciding].tensor;
    fault.producer = slots_[*deciding].producer;
    if (values_[*deciding].is_non_finite()) return;
    if (std::exchange(fault.is_harmless, false)) fault.tensors.clear();
    fault.tensors.insert(fault.tensors.begin(), {fault.input, *values_[*deciding].statistics});
  }

  const Dataflow& dataflow_;
  const RunStatistics& statistics_;
  const Rules& rules_;
  const bool strict_;
  MaskSignatures& masks_;
  std::vector<Node> nodes_;
  std::vector<Value> values_;
  std::vector<Slot> slots_;  // one for each value
  Spread spread_;            // over the values, and then the nodes
  std::unordered_map<const Tensor*, std::size_t> special_outputs_;
  std::unordered_set<const Tensor*> overwritten_;  // outputs; only the first reader of each is reported
  std::unordered_set<const Tensor*> allocations_;
  std::unordered_map<const store::Place*, std::vector<MaskSignature>> pending_masks_;
};

}  // namespace

Findings trace_faults(const Dataflow& dataflow, const RunStatistics& statistics, const Rules& rules, bool strict,
                      MaskSignatures& masks) {
  return FaultFlow(dataflow, statistics, rules, strict, masks).trace();
}

}  // namespace datadump::analysis
