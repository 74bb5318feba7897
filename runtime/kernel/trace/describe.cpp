#include "runtime/kernel/trace/describe.hpp"

#include "runtime/support/log.hpp"

namespace datadump::trace {
namespace {

std::string range_text(Range range) { return fmt::format("{:#x}..{:#x}", range.begin, range.end); }

// As NumPy's slices.
std::string view_text(const Operand& operand) {
  std::vector<std::string> slices;
  for (std::size_t axis = 0; axis < std::min(operand.offset.size(), operand.shape.size()); ++axis) {
    slices.push_back(
        fmt::format("{}:{}", operand.offset[axis], ddgen::exact(operand.offset[axis]) + operand.shape[axis]));
  }
  return fmt::format("[{}]", fmt::join(slices, ", "));
}

std::string overlap_text(const Race& race) {
  const Operand common = race.common();
  const std::string range = range_text(common.range);
  switch (race.overlap) {
    case Overlap::elements: return fmt::format("on {} of the tensor at {}", view_text(common), range);
    case Overlap::partial_range: return fmt::format("on {}, where two different tensors overlap", range);
    case Overlap::raw_shapes_differ: return fmt::format("on {}, which is seen with two raw shapes", range);
    case Overlap::ranks_differ: return fmt::format("on {}, which is seen with two ranks", range);
  }
  return {};
}

// Addresses are strings, because many readers of JSON round large numbers.
void write_view(JsonWriter& json, const Operand& operand) {
  json.field("begin", fmt::format("{:#x}", operand.range.begin)).field("end", fmt::format("{:#x}", operand.range.end));
  json.field("offset", operand.offset).field("shape", operand.shape);
}

}  // namespace

std::string to_text(const Operand& operand) {
  const std::string whole =
      operand.raw_shape.empty() ? "" : fmt::format(" of [{}]", fmt::join(operand.raw_shape, ", "));
  return fmt::format("{}{} at {}", view_text(operand), whole, range_text(operand.range));
}

std::string to_text(const Task& task, IdLayout layout) {
  std::vector<std::string> facts;
  if (const auto id = id_of(task.key, layout)) facts.push_back(fmt::format("id {}", *id));
  if (task.root) facts.push_back(fmt::format("root {}", *task.root));
  if (task.leaf) facts.push_back(fmt::format("leaf {}", *task.leaf));
  if (!task.function.empty()) facts.push_back("in " + printable(task.function));
  return fmt::format("{} ({})", title(task), fmt::join(facts, ", "));
}

std::string to_text(const Race& race, IdLayout layout) {
  const bool both_write = race.kind() == RaceKind::write_write;
  std::string text = fmt::format("{} race {}\n", both_write ? "write-write" : "read-write", overlap_text(race));
  for (const auto& [task, operand] : {race.first, race.second}) {
    text += fmt::format("  {} {} {}: {}\n", to_text(*task, layout),
                        operand->direction == Direction::input ? "reads input" : "writes output", operand->index,
                        to_text(*operand));
  }
  return text;
}

void write_identity(JsonWriter& json, const Task& task, IdLayout layout) {
  json.field("task", to_text(task.key)).field("device_task", task.key.device_task).field("launch", task.launch);
  json.field("id", id_of(task.key, layout)).field("root", task.root).field("leaf", task.leaf);
  json.field("function", task.function.empty() ? std::nullopt : std::optional(task.function));
}

void write_operand(JsonWriter& json, const Operand& operand) {
  json.field("operand", fmt::format("{}{}", describe(operand.direction)->text, operand.index));
  write_view(json, operand);
  json.field("raw_shape", operand.raw_shape);
}

void write_race(JsonWriter& json, const Race& race, IdLayout layout) {
  json.field("kind", describe(race.kind())->label).field("overlap", describe(race.overlap)->label);
  json.key("common").object([&] { write_view(json, race.common()); });
  const auto write_side = [&](std::string_view key, const Race::Side& side) {
    json.key(key).object([&] {
      write_identity(json, *side.task, layout);
      write_operand(json, *side.operand);
    });
  };
  write_side("first", race.first);
  write_side("second", race.second);
}

}  // namespace datadump::trace
