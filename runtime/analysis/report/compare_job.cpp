#include "runtime/analysis/report/compare_job.hpp"

#include <algorithm>

#include "runtime/analysis/pairing/partner_types.hpp"
#include "runtime/analysis/pairing/split_runs.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/support/sources.hpp"

namespace datadump::analysis {

namespace {

// Golden dumps without steps may serve for any of the run's, by their order. So only if they have steps can the other
// steps stay unread.
Result<store::Run> open_golden(const std::filesystem::path& path, store::OpenOptions& options) {
  auto golden = store::open_run(path, options);
  const auto has_step = [](const auto& place) { return place->step.has_value(); };
  if (options.steps.empty() || (golden && std::ranges::all_of(golden->places, has_step))) return golden;
  options.steps.clear();
  return store::open_run(path, options);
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
  store::OpenOptions fresh{.use_index = false,
                           .progress = job.options.progress,
                           .data_type = job.data_type,
                           .shape = job.shape,
                           .steps = job.options.filter.steps};
  auto golden = open_golden(job.golden, fresh);
  auto actual = store::open_run(job.actual, fresh);
  if (!actual) return actual.error();
  if (!golden) return golden.error();
  if (Outcome free = check_reports(job.csv, job.html); !free) return free;

  std::vector<std::string> changes = take_types_from_partners(*actual, *golden);
  std::ranges::move(join_split_run(*actual, *golden), std::back_inserter(changes));
  std::ranges::move(join_split_run(*golden, *actual), std::back_inserter(changes));
  job.options.graph = graph.get();
  job.options.criteria.with_distribution = needs_second_pass(job.metrics);
  Comparison comparison = compare(*actual, *golden, job.options);
  if (std::ranges::none_of(comparison.rows, &Row::is_shown))
    return Outcome(Status::invalid_param, "there is no tensor to compare, or the filters match none");
  comparison.notes.insert(comparison.notes.begin(), changes.begin(), changes.end());
  for (const store::Run* run : {&*actual, &*golden})
    std::ranges::move(store::notes_of(*run), std::back_inserter(comparison.notes));
  if (comparison.paired() == 0 && comparison.errors.empty()) {
    comparison.errors.push_back(fmt::format("nothing in {} pairs with anything in {}{}", job.actual.native(),
                                            job.golden.native(),
                                            graph ? "" : "; if the compiler fused or renamed operators, give --graph"));
  }

  const auto check = [&](const Outcome& written) {
    if (!written) comparison.errors.push_back(written.reason());
  };
  if (!job.csv.empty()) check(write_csv(job.csv, comparison, job.metrics));
  if (!job.html.empty()) check(write_html(job.html, comparison, *actual, *golden));
  return ComparedRuns{std::move(*actual), std::move(*golden), std::move(graph), std::move(comparison)};
}

}  // namespace datadump::analysis
