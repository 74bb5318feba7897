// The parts of a comparison's JSON that its page also has.
#pragma once

#include "runtime/analysis/blame/compare.hpp"
#include "runtime/support/json_writer.hpp"

namespace datadump::analysis {

enum class Audience { user, anyone };

// All members but `tensors`, `notes` and `errors`, which can be of any length.
void write_answer(JsonWriter& json, const Comparison& comparison, Audience audience);

// As an array.
void write_worst_elements(JsonWriter& json, const Judgement& judgement);

// The list of those that are shown.
void write_tensors(JsonWriter& json, const Comparison& comparison);

}  // namespace datadump::analysis
