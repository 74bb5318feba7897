// The page of a scan.
#include <numeric>
#include <unordered_map>

#include "runtime/analysis/report/discretion.hpp"
#include "runtime/analysis/report/explain.hpp"
#include "runtime/analysis/report/page.hpp"
#include "runtime/analysis/report/scan_report.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/sources.hpp"

namespace datadump::analysis {
namespace {

// One row of the table.
struct Finding {
  const store::Dump* dump;
  const FlaggedTensor* flagged;
  std::string_view cause;
};

std::vector<Finding> findings_of(const ScanResult& result) {
  std::vector<Finding> findings;
  for (const auto* faults : {&result.faults, &result.overwrites}) {
    for (const Fault& fault : *faults) {
      for (const FlaggedTensor& flagged : fault.tensors) findings.push_back({fault.dump, &flagged, name(fault.cause)});
    }
  }
  for (const Saturation& each : result.saturations) findings.push_back({each.dump, &each.tensor, "at the limit"});
  return findings;
}

void write_operator(JsonWriter& json, const store::Dump& dump) {
  json.field("op_name", dump.op_name).field("op_type", dump.op_type).field("place", store::place_text(*dump.place));
}

void write_finding(JsonWriter& json, const Finding& finding) {
  const store::Tensor& tensor = *finding.flagged->tensor;
  json.object([&] {
    write_operator(json, *finding.dump);
    json.field("slot", tensor.slot()).field("dtype", store::type_label(tensor.data_type));
    json.field("shape", store::logical_shape(tensor)).field("values", values_text(*finding.flagged));
    json.field("cause", finding.cause).field("harmless", finding.flagged->is_harmless);
    write_trace(json, finding.flagged->trace);
  });
}

class ScanPage {
 public:
  explicit ScanPage(const ScanResult& result) : result_(result), findings_(findings_of(result)) {
    for (const Finding& each : findings_) hurts_[each.dump] |= !each.flagged->is_harmless;
    for (const Magnitude& each : result.magnitudes) magnitudes_[each.dump] = each.value;
  }

  void write(JsonWriter& json) const {
    json.field("ok", result_.ok()).field("headline", headline(result_)).field("operators", result_.magnitudes.size());
    json.field("unchecked_tensors", result_.unchecked_tensors).field("overflows", result_.overflows.size());
    if (result_.first) json.key("first").object([&] { write_first(json, *result_.first); });
    write_rules(json.key("rules"));
    json.key("points").array([&] { write_points(json); });

    std::vector<std::size_t> wanted(findings_.size());
    std::iota(wanted.begin(), wanted.end(), 0);
    std::stable_partition(wanted.begin(), wanted.end(),
                          [&](std::size_t i) { return !findings_[i].flagged->is_harmless; });
    const auto write_row = [&](JsonWriter& to, std::size_t i) { write_finding(to, findings_[i]); };
    json.field("row_count", findings_.size()).key("rows").array([&] {
      for (const std::size_t i : rows_that_fit(wanted, write_row)) write_row(json, i);
    });
  }

 private:
  [[nodiscard]] std::string_view state_of(const store::Dump* dump) const {
    const auto found = hurts_.find(dump);
    return found == hurts_.end() ? "clean" : found->second ? "finding" : "harmless";
  }

  void write_node(JsonWriter& json, const store::Dump* dump) const {
    write_operator(json, *dump);
    json.field("state", state_of(dump));
    if (const auto found = magnitudes_.find(dump); found != magnitudes_.end()) json.field("magnitude", found->second);
  }

  void write_first(JsonWriter& json, const FirstFault& first) const {
    write_node(json, first.dump);
    write_trace(json, trace_of(first));
    if (first.dump->source) json.field("source", shareable_source(*first.dump->source));
    json.field("explanation", explanation(first)).field("file", *first.dump->file).key("tensors").array([&] {
      for (const FlaggedTensor& flagged : first.tensors) json.value(tensor_text(flagged));
    });
    for (const auto& entry : {std::pair("sources", &first.sources), std::pair("readers", &first.readers)}) {
      json.key(entry.first).array([&] {
        for (const store::Dump* dump : *entry.second) json.object([&] { write_node(json, dump); });
      });
    }
  }

  void write_points(JsonWriter& json) const {
    constexpr std::size_t kLongestName = 100;
    const std::vector<Magnitude>& all = result_.magnitudes;
    const auto is_first = [&](std::size_t i) { return result_.first && all[i].dump == result_.first->dump; };
    std::vector<std::size_t> numbers(all.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    const auto weight = [&](std::size_t i) {
      return std::tuple(is_first(i), state_of(all[i].dump) == "finding", all[i].value);
    };
    for (const std::size_t i : points_to_plot(numbers, weight)) {
      json.array([&] {
        json.value(i).value(all[i].value).value(is_first(i) ? "first" : state_of(all[i].dump));
        json.value(std::string_view(all[i].dump->op_name).substr(0, kLongestName));
      });
    }
  }

  const ScanResult& result_;
  const std::vector<Finding> findings_;
  std::unordered_map<const store::Dump*, bool> hurts_;  // for each operator with a finding
  std::unordered_map<const store::Dump*, double> magnitudes_;
};

}  // namespace

Outcome write_html(const std::filesystem::path& path, const ScanResult& result, const store::Run& run) {
  const SourceScope sources;
  std::ranges::for_each(run.dumps, store::add_to_sources);
  const std::array roots{run.path};
  JsonWriter json;
  json.object([&] {
    ScanPage(result).write(json.field("path", run.path.native()));
    write_messages(json, result.notes, result.errors, roots);
  });
  return write_page(path, Page::scan, json.take(), roots);
}

}  // namespace datadump::analysis
