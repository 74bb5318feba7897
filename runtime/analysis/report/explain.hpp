// The rules that applied to a tensor, and the list of all rules.
#pragma once

#include <string>

#include "runtime/analysis/rules/cause.hpp"
#include "runtime/support/json_writer.hpp"

namespace datadump::analysis {

// The member `trace`.
void write_trace(JsonWriter& json, const Trace& trace);
// `title` names the tensor, and says what became of it.
void print_trace(std::string_view title, const Trace& trace);
// "5.50", or "certain"
std::string score_text(double score);

// The manual's page, in Markdown.
std::string rules_page();
// As an array.
void write_rules(JsonWriter& json);

}  // namespace datadump::analysis
