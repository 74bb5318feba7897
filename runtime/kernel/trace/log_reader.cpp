#include "runtime/kernel/trace/log_reader.hpp"

#include <algorithm>

#include "runtime/kernel/trace/log_scanner.hpp"

namespace datadump::trace {
namespace {

std::optional<std::int64_t> unless_none(const Node& node) {
  return node.form == Form::none ? std::nullopt : std::optional(node.integer());
}

std::optional<std::uint32_t> as_u32(const Node& node) {
  if (node.form == Form::none || node.number > UINT32_MAX) return std::nullopt;
  return static_cast<std::uint32_t>(node.number);
}

Extents integers(const Node& items) {
  Extents values;
  values.reserve(items.size);
  for (const Node& item : items) values.push_back(item.integer());
  return values;
}

static_assert(std::ranges::all_of(kTermRows, [](const TermRow& row) {
  return row.role != Role::task_action || static_cast<int>(row.value) < 32;
}));

std::uint32_t once_bit(Term action) {
  const bool repeats = action == Term::input || action == Term::output || action == Term::successors;
  return repeats ? 0 : 1U << static_cast<unsigned>(action);
}

// Only the attribute list holds raw shapes. It is believed if all else that it says agrees with the operands' events.
void add_raw_shapes(std::vector<Operand>& operands, AttributeReader attributes) {
  bool agrees = attributes.remaining() > 0 && attributes.number();
  for (Operand& operand : operands) {
    if (!agrees) break;
    auto view = attributes.view(operand.shape.size());
    agrees = view && view->offset == operand.offset && view->valid_shape == operand.shape;
    if (agrees) operand.raw_shape = std::move(view->raw_shape);
  }
  if (agrees && attributes.remaining() == 0) return;
  for (Operand& operand : operands) operand.raw_shape.clear();
}

template <class T>
const T& of_launch(const std::vector<T>& by_launch, std::uint32_t launch) {
  static const T kNothing;
  return launch < by_launch.size() ? by_launch[launch] : kNothing;
}

}  // namespace

Outcome LogReader::take(const Node& event, std::string_view prefix) {
  if (!event.term || describe(*event.term)->role != Role::event) return {};
  ++events_;
  if (event.term != Term::task_event && event.term != Term::root_event) return {};
  if (!conforms(event)) {
    const Node* action = event.size == 2 && event[1].form == Form::term ? &event[1] : nullptr;
    if (action != nullptr && !action->term) return {};  // of a later version
    const TermRow& wrong = *describe(action != nullptr && conforms(event[0]) ? *action->term : *event.term);
    return failure(Status::invalid_param, "the arguments of {} should be: {}", wrong.text, wrong.arguments);
  }
  if (event.term == Term::task_event) return take_task_event(event[0], event[1], prefix);
  take_root_event(event[0], event[1]);
  return {};
}

Outcome LogReader::take_task_event(const Node& id, const Node& action, std::string_view prefix) {
  const auto device_task = as_u32(id[0]);
  const auto dup = as_u32(id[1]);
  const auto operation = as_u32(id[3]);
  if (!device_task || !dup || !operation) return {Status::invalid_param, "the event's id names no task"};
  const Term term = *action.term;
  const std::size_t index = task_index({*device_task, *dup, *operation}, term);
  Task& task = tasks_[index];
  Progress& progress = progress_[index];
  progress.once_seen |= once_bit(term);
  if (!task.root) task.root = unless_none(id[2]);
  if (!task.leaf) task.leaf = unless_none(id[4]);

  if (term == Term::start || term == Term::finish) {
    (term == Term::start ? task.start : task.finish) = {action[0].integer(), moments_++, time_in(prefix)};
  } else if (term == Term::attributes) {
    progress.attributes.reserve(action[0].size);
    for (const Node& item : action[0]) progress.attributes.push_back({item.integer(), item.form == Form::expression});
  } else if (term == Term::input_count || term == Term::output_count) {
    task.stated_operands = task.stated_operands.value_or(0) + action[0].number;
  } else if (term == Term::input || term == Term::output) {
    const Node& range = action[2];
    task.operands.push_back({.direction = term == Term::input ? Direction::input : Direction::output,
                             .index = (term == Term::input ? progress.inputs : progress.outputs)++,
                             .range = {range[0].number, range[1].number},
                             .offset = integers(action[1][0]),
                             .shape = integers(action[0][0])});
    if (range[1].number - range[0].number != range[2].number) {
      return {Status::invalid_param, "the size of the range is not its end minus its begin"};
    }
  }
  return {};
}

void LogReader::take_root_event(const Node& id, const Node& action) {
  if (id[0].form == Form::none || id[1].form == Form::none) return;
  const std::pair key(id[0].integer(), id[1].integer());
  if (action.term == Term::root_dup) instances_[key].names.emplace_back(action[0][0].text);
  if (action.term == Term::expressions) instances_[key].expressions.push_back(integers(action[0]));
}

std::size_t LogReader::task_index(TaskKey key, Term action) {
  std::uint32_t& launch = launch_by_device_task_[key.device_task];
  const auto [entry, is_new] = latest_.try_emplace(key);
  std::size_t& index = entry->second;
  if (!is_new && tasks_[index].launch == launch) {
    if ((progress_[index].once_seen & once_bit(action)) == 0) return index;
    ++launch;
  }
  tasks_.push_back({.key = key, .launch = launch});
  progress_.emplace_back();
  return index = tasks_.size() - 1;
}

std::vector<Task> LogReader::finish() && {
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    Task& task = tasks_[index];
    const Instance& instance = instances_[{task.key.device_task, task.key.dup}];
    task.function = of_launch(instance.names, task.launch);
    const auto place = [](const Operand& operand) { return std::pair(operand.direction, operand.index); };
    std::ranges::sort(task.operands, {}, place);
    add_raw_shapes(task.operands, {progress_[index].attributes, of_launch(instance.expressions, task.launch)});
  }
  return std::move(tasks_);
}

}  // namespace datadump::trace
