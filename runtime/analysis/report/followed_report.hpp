// What is said of a run that a reference has followed.
#pragma once

#include "runtime/analysis/report/json_report.hpp"

namespace datadump::analysis {

// These are for a comparison that has `followed`. The first is for one without a diagnosis.
std::string followed_verdict(const Comparison& comparison);
std::string followed_explanation(const Comparison& comparison);
// One object.
void write_followed(JsonWriter& json, const Followed& followed, Audience audience);

}  // namespace datadump::analysis
