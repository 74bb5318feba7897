// A Comparison at the terminal.

#include <algorithm>

#include "runtime/analysis/report/explain.hpp"
#include "runtime/analysis/report/print.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/analysis/report/tensor_text.hpp"
#include "runtime/analysis/report/words.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

constexpr std::size_t kRowsShown = 20;
constexpr std::size_t kSuspectsShown = 5;

std::vector<std::string> table_row(const Row& row) {
  const auto& metrics = row.judgement.metrics;
  const auto metric = [&](double Metrics::*value) { return metrics ? number_text(*metrics.*value) : ""; };
  const bool has_divergence = metrics && metrics->distribution;
  return tensor_row(
      *row.pair.subject().dump->place, row.op_name(), row.op_type(), row.slot(),
      {std::string(row.is_harmless ? "harmless" : name(row.judgement.verdict)), metric(&Metrics::cosine_similarity),
       metric(&Metrics::relative_euclidean_distance), metric(&Metrics::max_absolute_error),
       has_divergence ? number_text(metrics->distribution->kl_divergence) : "", row.judgement.reason});
}

void print_finding(const Row& row) {
  const Judgement& judgement = row.judgement;
  if (!judgement.metrics) return;
  print_line(
      "  cosine {}, distance {}, max error {}; allowed {:.3g} + {:.3g} x |golden|",
      number_text(judgement.metrics->cosine_similarity), number_text(judgement.metrics->relative_euclidean_distance),
      number_text(judgement.metrics->max_absolute_error), judgement.tolerance.absolute, judgement.tolerance.relative);
  if (judgement.worst.empty()) return;
  Table table({"WORST AT", ">RUN", ">GOLDEN"});
  for (const WorstElement& each : judgement.worst) {
    // Six digits, unless those would hide the difference.
    const bool look_alike = number_text(each.actual) == number_text(each.golden);
    const auto text = [&](const Number& number) {
      return look_alike ? std::visit([](auto value) { return fmt::to_string(value); }, number) : number_text(number);
    };
    table.add({shape_text(each.coordinates), text(each.actual), text(each.golden)});
  }
  table.print("  ");
}

void print_sources(const Diagnosis& diagnosis) {
  if (diagnosis.sources.empty()) return;
  Table table({"FED BY", "TYPE", "SLOT", "DTYPE", ">ERROR"});
  for (const Row& row : diagnosis.sources) {
    const bool is_outside = row.is(store::Role::input);
    table.add({is_outside ? "(no dumped operator)" : row.op_name(), is_outside ? "" : row.op_type(), row.slot(),
               store::type_label(row.pair.actual.tensor->data_type),
               row.error() ? error_text(*row.error()) : "not compared"});
  }
  table.print("  ");
}

void print_diagnosis(const Comparison& comparison, const std::string& run) {
  const Diagnosis& diagnosis = *comparison.diagnosis;
  const Row& subject = diagnosis.subject.row;
  print_finding(subject);
  if (diagnosis.cause != Cause::accumulated) print_sources(diagnosis);
  if (const Row& first = comparison.rows[*comparison.first_mismatch];
      first.pair.actual.tensor != subject.pair.actual.tensor)
    print_line("The first difference of all is earlier, in {} of {}.", first.slot(), operator_text(first));

  if (diagnosis.cause == Cause::accumulated)
    return print_line("Next: add --html FILE to see the error grow along the run.");
  const bool needs_source = diagnosis.cause == Cause::overwritten || diagnosis.cause == Cause::precision;
  const store::Dump* source =
      needs_source && !diagnosis.sources.empty() ? diagnosis.sources[0].pair.actual.dump : nullptr;
  print_next_command(run, {subject.pair.actual.dump, source != subject.pair.actual.dump ? source : nullptr});
}

// The faults, and a few sound operators to measure them against.
void print_suspects(const Comparison& comparison, bool all) {
  if (comparison.suspects.empty() || !(comparison.diagnosis || comparison.is_quantised || all)) return;
  Table table = tensor_table({">INPUT ERROR", ">OUTPUT ERROR", ">SCORE", "CAUSE"});
  for (std::size_t count = 0; const Suspect& suspect : comparison.suspects) {
    if (++count > kSuspectsShown && !suspect.cause && !all) continue;
    const Row& row = suspect.row;
    table.add(tensor_row(
        *row.pair.actual.dump->place, row.op_name(), row.op_type(), row.slot(),
        {error_text(suspect.input_error), row.error() ? error_text(*row.error()) : "not compared",
         score_text(suspect.score),
         suspect.cause ? fmt::format("{}{}", name(*suspect.cause), suspect.heals ? ", heals" : "") : "rounding"}));
  }
  print_line("");
  print_line("Suspects; a sound operator scores up to 1:");
  table.print("  ");
}

template <class Wanted>
void print_rows(const Comparison& comparison, bool all, Wanted wanted) {
  Table table = tensor_table({"VERDICT", ">COSINE", ">DISTANCE", ">MAX ERROR", ">KL", "REMARK"});
  std::size_t count = 0;
  for (const Row& row : comparison.rows) {
    if (row.is_shown && wanted(row) && (++count <= kRowsShown || all)) table.add(table_row(row));
  }
  if (count == 0) return;
  print_line("");
  table.print();
  if (count > kRowsShown && !all) print_line("and {} more; --all lists them", count - kRowsShown);
}

void print_comparison(const Comparison& comparison, const std::string& run, bool all) {
  print_paragraph(summary(comparison));
  if (comparison.diagnosis) print_diagnosis(comparison, run);
  print_line("{}", counts_text(comparison));
  print_suspects(comparison, all);
  if (all) return print_rows(comparison, all, [](const Row&) { return true; });
  print_rows(comparison, all,
             [](const Row& row) { return row.judgement.verdict == Verdict::mismatch && !row.is_harmless; });
  print_rows(comparison, all, [](const Row& row) { return row.judgement.verdict == Verdict::unpaired; });
  print_rows(comparison, all,
             [](const Row& row) { return row.judgement.verdict == Verdict::match && !row.judgement.reason.empty(); });
}

void explain_row(const Row& row) {
  print_trace(fmt::format("Rules for {} of {}, which is {}:", row.slot(), operator_text(row),
                          row.is_harmless ? "harmless"
                          : row.error()   ? "off by " + error_text(*row.error())
                                          : "not compared"),
              row.trace);
}

void print_traces(const Comparison& comparison, const std::string& pattern) {
  if (pattern.empty()) {
    const Row* row = explained_row(comparison);
    return row != nullptr ? explain_row(*row)
                          : print_line("No operator adds any error, so there is nothing to explain.");
  }
  const store::Filter filter{.op_names = {pattern}};
  bool any = false;
  for (const Row& row : comparison.rows) {
    if (!filter.keeps(*row.pair.subject().dump) || (row.is(store::Role::input) && row.trace.empty())) continue;
    explain_row(row);
    any = true;
  }
  if (!any) print_line("No operator that is shown matches {}, so there is nothing to explain.", pattern);
}

}  // namespace

int print(const Comparison& comparison, const PrintOptions& options) {
  print_notes(comparison.notes);
  if (options.as_json) {
    JsonWriter json(stdout);
    json.object([&] { write_json_fields(json, comparison); });
  } else {
    print_comparison(comparison, options.run, options.all);
    if (options.explain) print_traces(comparison, *options.explain);
  }
  return print_errors(comparison.errors, comparison.has_findings() ? kExitFinding : kExitFine);
}

}  // namespace datadump::analysis
