// A Comparison, for programs and for people.
#pragma once

#include <filesystem>
#include <string>

#include "runtime/analysis/blame/compare.hpp"
#include "runtime/analysis/report/metric_columns.hpp"
#include "runtime/support/json_writer.hpp"

namespace datadump::analysis {

// One sentence: the operator at fault, or that all is well.
std::string headline(const Comparison& comparison);

// A few sentences on why. Empty if there is nothing to explain.
std::string explanation(const Comparison& comparison);

// The two above, and what is known of the tensor at fault. The terminal and Python both begin with these lines.
std::vector<std::string> summary(const Comparison& comparison);
// What a headline must add if some of the `paired` tensors had no elements.
std::string evidence_text(std::size_t by_statistics, std::size_t paired);
// "6 tensors: 4 match, 2 mismatch"
std::string counts_text(const Comparison& comparison);
// The tensor whose trace explains the answer: the subject of the diagnosis, or else the first suspect. Null if none.
const Row* explained_row(const Comparison& comparison);
// "attention/scores (MatMul; model block, step 2)"
std::string operator_text(const Row& row);

// The members of an object; docs/compare.md lists them.
void write_json_fields(JsonWriter& json, const Comparison& comparison);

// For whoever writes a report, within a SourceScope.
void add_to_sources(const Comparison& comparison);

// Fails unless the two reports, of which each may be empty, can be written without harm.
Outcome check_reports(const std::filesystem::path& csv, const std::filesystem::path& html);

// Failures of these two name the file.
Outcome write_csv(const std::filesystem::path& path, const Comparison& comparison, const MetricSet& metrics);
// One page of under 10 MiB that needs nothing else. It reads the worst tensors again, for their histograms.
Outcome write_html(const std::filesystem::path& path, const Comparison& comparison, const store::Run& actual,
                   const store::Run& golden);
// Both, but for one whose path is empty. A failure is added to the comparison's errors.
void write_reports(Comparison& comparison, const std::filesystem::path& csv, const MetricSet& metrics,
                   const std::filesystem::path& html, const store::Run& actual, const store::Run& golden);

}  // namespace datadump::analysis
