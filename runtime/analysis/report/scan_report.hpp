// A ScanResult, for programs and for people.
#pragma once

#include <filesystem>
#include <string>

#include "runtime/analysis/blame/scan.hpp"
#include "runtime/support/json_writer.hpp"

namespace datadump::analysis {

// One line: the first operator with a finding that matters, or that there is none.
std::string headline(const ScanResult& result);

// A sentence on how the operator came by them.
std::string explanation(const Fault& fault);
// With what ran in between, if memory was overwritten.
std::string explanation(const FirstFault& fault);

// The headline with the first finding; and the first NaN, if that comes later.
std::vector<std::vector<std::string>> paragraphs(const ScanResult& result);
// Their lines in one list.
std::vector<std::string> summary(const ScanResult& result);
// Those of its tensors, one after the other.
Trace trace_of(const Fault& fault);
// "1 NaN and 2 +Inf of 6", or the extremes and the mean if there are no such counts.
std::string values_text(const FlaggedTensor& flagged);
// "output.0 float32 [2,3]: 1 NaN of 6, first at [1,0]"
std::string tensor_text(const FlaggedTensor& flagged);

// The members of an object; docs/reading.md lists them.
void write_json_fields(JsonWriter& json, const ScanResult& result);

// One page of under 10 MiB that needs nothing else. Its plot needs ScanOptions::with_magnitudes. A failure names the
// file.
Outcome write_html(const std::filesystem::path& path, const ScanResult& result, const store::Run& run);

}  // namespace datadump::analysis
