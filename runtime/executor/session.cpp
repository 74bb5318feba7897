#include "runtime/executor/session.hpp"

#include <algorithm>

namespace datadump::executor {

using info::DumpMode;

Session::Session(Config config, std::uint64_t time_us, const Model& model, Writer& writer, OverflowTally& overflows)
    : config_(std::move(config)),
      model_(model),
      writer_(writer),
      overflows_(overflows),
      selection_(config_, model),
      ranges_(selection_.ranges()),
      run_directory_(run_directory(config_.path, time_us, model.device_id)),
      model_directory_(classic_model_directory(run_directory_, selection_.directory_name(), model.id)),
      span_reached_(config_.steps.spans().size()) {}

void Session::add(const Operator& op) {
  Choice choice;
  if (config_.kind == Kind::overflow || op.role == Role::single) {
    choice.listed = true;
  } else {
    choice = selection_.choose(op);
  }
  if (choice.watched) watched_outputs_[states_.size()] = op.outputs;
  states_.push_back({&op, choice, op.role, op.in_place || op.role == Role::collective});
}

void Session::begin_step(std::uint64_t step) {
  ++steps_begun_;
  step_ = step;
  ranges_.start_step();
  for (std::size_t i = 0; i < span_reached_.size(); ++i) {
    const auto [first, last] = config_.steps.spans()[i];
    if (first <= step && step <= last) span_reached_[i] = true;
  }
  for (auto& [op, outputs] : watched_outputs_) outputs = states_[op].op->outputs;  // the last step's are gone
  step_passes_ = config_.graph_operators && config_.steps.passes(step);
  in_step_ = true;
}

void Session::end_step() { in_step_ = step_passes_ = false; }

bool Session::is_on_for(const State& state) const {
  return state.role == Role::single ? config_.single_operators : step_passes_ && state.role != Role::graph_output;
}

bool Session::is_selected(const State& state) const {
  return state.choice.listed || (in_step_ && state.selected_during == steps_begun_);
}

bool Session::may_dump(std::size_t op) const {
  const State& state = states_[op];
  return is_on_for(state) && (is_selected(state) || state.choice.watched || state.choice.triggers_watcher ||
                              state.choice.bounds_range || ranges_.any_open());
}

void Session::begin(std::size_t op, const Launch& launch, bool ran) {
  State& state = states_[op];
  state.inputs_dumped = false;
  if (state.role != Role::single) {
    if (!in_step_) return;
    state.launched = true;
    // An FFTS+ launch moves the ranges on, but they do not select it.
    const bool in_range = ranges_.advance(state.op->name, state.choice.bounds_range);
    if (in_range && launch.slices.empty()) select_for_step(op);
  }
  if (ran || !state.overwrites_inputs || !is_on_for(state) || !is_selected(state)) return;

  if (config_.kind == Kind::overflow) {
    save_inputs(op, launch);
  } else if (config_.mode != DumpMode::output) {
    state.inputs_dumped = true;
    Launch before = launch;
    before.buffers = before.logs = {};
    dump(state, state.op->name, before, task_of(op, launch), {.outputs = false});
  }
}

void Session::end(std::size_t op, const Launch& launch) {
  const State& state = states_[op];
  if (!is_on_for(state)) return;
  if (config_.kind == Kind::overflow) {
    dump_if_overflowed(op, launch);
  } else if (state.choice.watched) {
    watched_outputs_[op].assign(launch.outputs.begin(), launch.outputs.end());
    dump(state, state.op->name, launch, task_of(op, launch), {.inputs = false});
  } else if (state.choice.triggers_watcher) {
    if (launch.slices.empty()) dump_watched(state, task_of(op, launch));
  } else if (is_selected(state)) {
    dump(state, state.op->name, launch, task_of(op, launch),
         {.inputs = config_.mode != DumpMode::output && !state.inputs_dumped,
          .outputs = config_.mode != DumpMode::input});
  }
}

// All but the tensors.
capture::Op Session::describe(const State& state, const Launch& launch, const Slice* slice) const {
  capture::Op op{.name = state.op->name,
                 .type = state.op->type,
                 .buffers = {launch.buffers.begin(), launch.buffers.end()},
                 .destination = {.directory = run_directory_, .root = config_.path},
                 .call = launch.call};
  if (state.role != Role::single) op.destination = step_destination();
  if (config_.mode == DumpMode::all || config_.kind == Kind::overflow)
    op.workspaces.assign(launch.logs.begin(), launch.logs.end());
  if (slice != nullptr) {
    op.slice = {slice->context_id, slice->thread_id, model_.device_id};
    op.attributes = state.op->attributes;
  }
  return op;
}

void Session::dump(const State& state, std::string_view name, const Launch& launch, TaskKey task, Wanted wanted) {
  const std::vector<Position> blacklisted = selection_.blacklisted(*state.op);
  wanted.except = blacklisted;
  wanted.inputs &= state.role != Role::graph_input;
  for_each_slice(launch, [&](const Slice* slice) {
    auto tensors = tensors_of(launch, wanted, slice);
    if (!tensors) return lose(name, tensors.error().reason());
    capture::Op op = describe(state, launch, slice);
    op.name = name;
    op.tensors = std::move(*tensors);
    op.content = config_.content;
    op.statistics = config_.statistics;
    if (!wanted.inputs && !state.overwrites_inputs && state.role != Role::graph_input) {
      op.add_inputs = [&, slice](capture::Op& whole) {
        if (auto all = tensors_of(launch, {.except = blacklisted}, slice)) whole.tensors = std::move(*all);
      };
    }
    writer_.write(std::move(op), task);
  });
}

void Session::dump_watched(const State& trigger, TaskKey task) {
  for (const auto& [op, outputs] : watched_outputs_) {
    const State& watched = states_[op];
    dump(watched, fmt::format("{}_To_{}", trigger.op->name, watched.op->name), {.outputs = outputs}, task, {});
  }
}

void Session::save_inputs(std::size_t op, const Launch& launch) {
  SavedInputs& saved = saved_inputs_[op] = {};
  for_each_slice(launch, [&](const Slice* slice) {
    const auto inputs = tensors_of(launch, {.outputs = false}, slice);
    if (inputs) saved.save(*inputs, *writer_.environment().memory);
  });
}

void Session::dump_if_overflowed(std::size_t op, const Launch& launch) {
  const State& state = states_[op];
  const auto saved = saved_inputs_.extract(op);
  if (launch.overflowed == false) return;
  bool any = false;
  for_each_slice(launch, [&](const Slice* slice) {
    auto tensors = tensors_of(launch, {.inputs = state.role != Role::graph_input}, slice);
    if (!tensors) return lose(state.op->name, tensors.error().reason());
    const Result<bool> overflowed = launch.overflowed ? true : has_overflowed(*tensors, *writer_.environment().memory);
    if (!overflowed) return lose(state.op->name, overflowed.error().reason());
    if (!*overflowed) return;

    any = true;
    if (!saved.empty()) saved.mapped().substitute(*tensors);
    capture::Op culprit = describe(state, launch, slice);
    culprit.tensors = std::move(*tensors);
    writer_.write(culprit, task_of(op, launch));
    write_overflow_record(culprit, task_of(op, launch), model_.id, writer_);
  });
  if (any && overflows_.count++ == 0) {
    overflows_.first =
        state.role == Role::single ? state.op->name : fmt::format("{} at step {}", state.op->name, step_);
  }
}

std::vector<std::string> Session::unmatched() const {
  std::vector<const Operator*> launched;
  for (const State& state : states_) {
    if (state.launched) launched.push_back(state.op);
  }
  if (!config_.graph_operators || steps_begun_ == 0) return {};

  std::vector<std::string> sentences;
  if (!launched.empty()) {  // an executor need not tell of the operators of a step that is not selected
    sentences = selection_.unmatched(launched);
    std::ranges::move(ranges_.complaints(), std::back_inserter(sentences));
  }
  for (std::size_t i = 0; i < span_reached_.size(); ++i) {
    if (span_reached_[i]) continue;
    const auto [first, last] = config_.steps.spans()[i];
    sentences.push_back(fmt::format("dump_step {}{} matched no step; the last was {}, counting from 0", first,
                                    first == last ? "" : fmt::format("-{}", last), step_));
  }
  return sentences;
}

}  // namespace datadump::executor
