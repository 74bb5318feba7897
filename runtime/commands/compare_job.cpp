#include "runtime/commands/compare_job.hpp"

#include <algorithm>

#include "runtime/analysis/report/report.hpp"
#include "runtime/support/sources.hpp"

namespace datadump::analysis {

namespace {

struct BothRuns {
  Result<store::Run> actual = store::Run(), golden = store::Run();
};

// Golden dumps without steps may serve for any of the run's, by their order. So only if they have steps can the other
// steps stay unread.
BothRuns open_runs(const CompareJob& job, store::OpenOptions options) {
  BothRuns runs;
  if (!options.steps.empty()) {
    runs.golden = store::open_run(job.golden, options);
    const auto has_step = [](const auto& place) { return place->step.has_value(); };
    if (runs.golden && std::ranges::all_of(runs.golden->places, has_step)) {
      runs.actual = store::open_run(job.actual, options);
      return runs;
    }
    options.steps.clear();
  }
  store::OpenOptions silent = options;
  silent.progress = nullptr;
  in_parallel([&] { runs.actual = store::open_run(job.actual, options); },
              [&] { runs.golden = store::open_run(job.golden, silent); });
  return runs;
}

}  // namespace

Result<ComparedRuns> run_job(CompareJob job) {
  std::optional<SourceScope> sources;
  if (!job.csv.empty() || !job.html.empty()) sources.emplace();
  std::unique_ptr<const Graph> graph;
  if (!job.graph.empty()) {
    auto read = Graph::read(job.graph);
    if (!read) return read.error();
    graph = std::make_unique<const Graph>(std::move(*read));
  }
  const store::OpenOptions fresh{.use_index = false,
                                 .progress = job.options.progress,
                                 .data_type = job.data_type,
                                 .shape = job.shape,
                                 .steps = job.options.filter.steps};
  auto [actual, golden] = open_runs(job, fresh);
  if (!actual) return actual.error();
  if (!golden) return golden.error();
  if (Outcome free = check_reports(job.csv, job.html); !free) return free;

  job.options.graph = graph.get();
  job.options.criteria.with_distribution = needs_second_pass(job.metrics);
  Comparison comparison = compare(*actual, *golden, job.options);
  if (std::ranges::none_of(comparison.rows, &Row::is_shown))
    return Outcome(Status::invalid_param, "there is no tensor to compare, or the filters match none");
  write_reports(comparison, job.csv, job.metrics, job.html, *actual, *golden);
  return ComparedRuns{std::move(*actual), std::move(*golden), std::move(graph), std::move(comparison)};
}

}  // namespace datadump::analysis
