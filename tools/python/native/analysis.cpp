// Scan and compare.
#include "runtime/analysis/blame/order.hpp"
#include "runtime/analysis/dataflow/collectives.hpp"
#include "runtime/analysis/report/json_report.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/analysis/report/scan_report.hpp"
#include "runtime/commands/compare_job.hpp"
#include "runtime/commands/scan_job.hpp"
#include "tools/python/native/boundary.hpp"
#include "tools/python/native/opening.hpp"
#include "tools/python/native/rerun.hpp"

namespace datadump::python {
namespace {

using Path = std::filesystem::path;

std::string scan(const Path& path, const store::Filter& filter, bool strict, const std::optional<Path>& html,
                 const Untyped& untyped) {
  const analysis::ScanJob job{path, open_options(untyped), filter, strict, /*lists_all=*/false, html.value_or("")};
  return json_of(value_of(analysis::run_job(job)));
}

// To write and load them takes longer than to compare them, so Python does that only if it is asked for them.
struct ComparedTensors {
  std::shared_ptr<const analysis::Comparison> comparison;

  [[nodiscard]] py::bytes json() const {
    JsonWriter json;
    write_tensors(json, *comparison);
    return json.take();
  }
};

std::pair<std::string, ComparedTensors> compare(const Path& actual, const Path& golden, const store::Filter& filter,
                                                std::string_view metrics, std::optional<double> rtol,
                                                std::optional<double> atol, const std::optional<Path>& graph,
                                                const std::optional<Path>& csv, const std::optional<Path>& html,
                                                bool allow_unpaired, const std::vector<std::string>& excluded,
                                                bool crop, const Untyped& untyped, const py::function& find_runner) {
  const py::gil_scoped_release without_gil;
  const store::OpenOptions types = open_options(untyped);
  const auto chosen = analysis::parse_metric_set(metrics);
  if (!chosen) throw py::value_error(chosen.error().in("metrics").reason());
  analysis::ComparedRuns compared = value_of(analysis::run_job({actual,
                                                                golden,
                                                                graph.value_or(""),
                                                                csv.value_or(""),
                                                                html.value_or(""),
                                                                *chosen,
                                                                {.filter = filter,
                                                                 .criteria = {rtol, atol},
                                                                 .progress = interruptible(),
                                                                 .allow_unpaired = allow_unpaired,
                                                                 .excluded = excluded,
                                                                 .crop = crop,
                                                                 .rerun = rerun_by(find_runner)},
                                                                types.data_type,
                                                                types.shape}));
  const analysis::Comparison& comparison = compared.comparison;
  const std::string answer = json_object([&](JsonWriter& json) {
    write_answer(json.field("summary", summary(comparison)), comparison, analysis::Audience::user);
    json.field("notes", comparison.notes).field("errors", comparison.errors);
  });
  return {answer, {std::make_shared<const analysis::Comparison>(std::move(compared.comparison))}};
}

// The rank, step, position, type, cause and score of a finding; whether it heals, and whether it is in an input.
using RankFinding = std::tuple<std::uint64_t, std::uint64_t, std::uint32_t, std::string, std::string,
                               std::optional<double>, bool, bool>;

std::vector<std::size_t> first_of_ranks(const std::vector<RankFinding>& findings) {
  std::vector<analysis::Candidate> candidates;
  candidates.reserve(findings.size());
  for (const auto& [rank, step, position, type, cause, score, heals, is_input] : findings) {
    candidates.push_back({.prefix = {},
                          .device = rank,
                          .step = step,
                          .position = position,
                          .op_type = type,
                          .cause = analysis::cause_called(cause),
                          .score = score.value_or(analysis::kCertainScore),
                          .heals = heals,
                          .is_input = is_input});
  }
  return analysis::first_of(candidates);
}

}  // namespace

void bind_analysis(py::module_& module) {
  py::class_<ComparedTensors>(module, "ComparedTensors")
      .def("__bytes__", &ComparedTensors::json)
      .def("__reduce__", [](const ComparedTensors& tensors) {
        return py::make_tuple(py::type::of(py::bytes()), py::make_tuple(tensors.json()));
      });
  module.def("scan", scan, WithoutGil());
  module.def("compare", compare);
  module.def("first_of", first_of_ranks);
  module.def("evidence_text", analysis::evidence_text);
  module.def("is_collective", analysis::is_collective);
}

}  // namespace datadump::python
