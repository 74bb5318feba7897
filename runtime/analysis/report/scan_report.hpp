// A ScanResult, for programs and for people.
#pragma once

#include <string>

#include "runtime/analysis/blame/scan.hpp"
#include "runtime/support/json_writer.hpp"

namespace datadump::analysis {

// One line: the first operator with NaN or Inf, or that there is none.
std::string headline(const ScanResult& result);

// A sentence on how the operator came by them.
std::string explanation(const Fault& fault);

// The members of an object; docs/reading.md lists them.
void write_json_fields(JsonWriter& json, const ScanResult& result);

}  // namespace datadump::analysis
