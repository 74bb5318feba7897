// Tasks, operands and races as people and scripts read them.
#pragma once

#include <string>

#include "runtime/kernel/trace/races.hpp"
#include "runtime/support/json_writer.hpp"

namespace datadump::trace {

// "[0:16, 8:16] of [32, 32] at 0x1000..0x2000"
std::string to_text(const Operand& operand);
// "task 0-2-7 (id 131079, root 2, leaf 3)", with what is known of these.
std::string to_text(const Task& task, IdLayout layout);
// A line for the overlap, and one for each task.
std::string to_text(const Race& race, IdLayout layout);

// These write the members of an object.
void write_identity(JsonWriter& json, const Task& task, IdLayout layout);
void write_operand(JsonWriter& json, const Operand& operand);
void write_race(JsonWriter& json, const Race& race, IdLayout layout);

}  // namespace datadump::trace
