// The sentences that report.hpp declares.
#include <algorithm>
#include <cmath>

#include "runtime/analysis/measure/arguments.hpp"
#include "runtime/analysis/measure/types.hpp"
#include "runtime/analysis/report/followed_report.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/analysis/report/words.hpp"
#include "runtime/analysis/rules/limits.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

std::string tensor_text(const Row& row) { return fmt::format("{} of {}", row.slot(), row.op_name()); }

bool is_input_of_model(const Diagnosis& diagnosis) {
  return diagnosis.cause == Cause::input && diagnosis.subject.row.is(store::Role::output) &&
         (diagnosis.sources.empty() || diagnosis.subject.row.pair.actual.dump->is_call_of(CallKind::random));
}

std::string names_text(const std::vector<const store::Dump*>& dumps) {
  constexpr std::size_t kMostNamed = 6;
  std::vector<std::string_view> names;
  for (const store::Dump* dump : std::span(dumps).last(std::min(dumps.size(), kMostNamed)))
    names.push_back(dump->op_name);
  const std::size_t more = dumps.size() - names.size();
  return fmt::format("{}{}", fmt::join(names, ", "), more > 0 ? fmt::format(" and {} before those", more) : "");
}

std::string explain_stretch(const Stretch& stretch) {
  std::string text = stretch.first == nullptr ? "The run lacks it, or launches it where no dump sees it."
                     : stretch.length > 1
                         ? fmt::format("It stands for {} from {} on, which the golden run computes in another way.",
                                       counted(stretch.length, "operator"), stretch.first->op_name)
                         : "The golden run computes this in another way.";
  if (!stretch.only_actual.empty()) text += fmt::format(" Only the run has {}.", names_text(stretch.only_actual));
  if (!stretch.only_golden.empty())
    text += fmt::format(" Only the golden run has {}.", names_text(stretch.only_golden));
  return text;
}

std::string explain_arguments(const Row& row) {
  std::vector<std::string> parts;
  parts.reserve(row.other_arguments.size());
  for (const OtherArgument& each : row.other_arguments)
    parts.push_back(
        fmt::format("Its argument `{}` is {} here and {} in the golden run.", each.name, each.actual, each.golden));
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string explain_weight(const Row& row) {
  const std::string_view ours = row.pair.actual.dump->name_of(*row.pair.actual.tensor);
  const std::string_view theirs = row.pair.golden.dump->name_of(*row.pair.golden.tensor);
  if (have_other_names(row.pair))
    return fmt::format("Its {} is {} here and {} in the golden run.", row.slot(), ours, theirs);
  if (!ours.empty() || !theirs.empty())
    return fmt::format("Its {}, the weight {}, differs from the golden run's.", row.slot(),
                       ours.empty() ? theirs : ours);
  return fmt::format(
      "Nothing before it explains the error of its {}, and no dumped operator wrote that: it is a weight, or its "
      "producer was left out.",
      row.slot());
}

// For an output of indices that is sound and differs.
std::string explain_choice(const Row& row) {
  const auto text = [](const Number& number) {
    return std::visit([](auto value) { return fmt::to_string(value); }, number);
  };
  if (row.judgement.worst.empty()) return "It chooses otherwise than the golden run, by a margin within rounding.";
  const WorstElement& first = row.judgement.worst[0];
  return fmt::format("It chooses {} here and {} in the golden run, by a margin within rounding.", text(first.actual),
                     text(first.golden));
}

bool is_choice(const Diagnosis& diagnosis) {
  return diagnosis.cause == Cause::precision && rounding_unit(diagnosis.subject.row.pair.actual.tensor->data_type) == 0;
}

std::string explain_made(const Diagnosis& diagnosis) {
  const Suspect& subject = diagnosis.subject;
  if (subject.row.is(store::Role::input) && !diagnosis.sources.empty()) {
    return fmt::format("Its {} holds what {} wrote, but the golden run reads other elements, or another tensor.",
                       subject.row.slot(), diagnosis.sources[0].op_name());
  }
  if (subject.row.rerun_score > 1 && subject.input_error > 0) {
    return fmt::format(
        "Its output is off by {}. Run again on the same inputs as the golden run calls it, it gives another result.",
        error_text(subject.output_error()));
  }
  if (diagnosis.certainty == Certainty::unknown) return "Nothing before it differs; its inputs were not compared.";
  if (diagnosis.certainty == Certainty::measured && subject.input_error == 0)
    return "Its inputs agree and its output does not.";

  const std::string inputs = diagnosis.certainty == Certainty::measured
                                 ? "Its inputs are"
                                 : "Its inputs were not all compared. What came before is";
  const Deviation& own = *subject.row.judgement.deviation;
  const std::string start = subject.input_error == 0
                                ? inputs + " exact"
                                : fmt::format("{} off by {}", inputs, error_text(subject.input_error));
  if (own.has_other_shape) return start + ", and its output has another shape.";
  if (own.misplaced > 0) return start + ", and its output differs in NaN or Inf.";
  if (subject.score >= kCertainScore) return start + ", which cannot explain its output.";
  const bool is_local = subject.row.allowed_error >= own.rms;
  return fmt::format("{}, and its output by {}. {} {:.1f} times what a sound operator may show.", start,
                     error_text(own.rms), is_local ? "Its worst part, or its scale, is off by" : "That is",
                     subject.score);
}

std::string explain_precision(const Diagnosis& diagnosis) {
  const Suspect& subject = diagnosis.subject;
  const std::string result = std::isfinite(subject.output_error()) ? error_text(subject.output_error()) : "NaN or Inf";
  const std::string start = fmt::format("It is sound, but so sensitive that an error of {} in its input becomes {}.",
                                        error_text(subject.input_error), result);
  if (diagnosis.sources.empty()) return start + " Keep its inputs in float32.";
  const Row& source = diagnosis.sources[0];
  const bool is_narrow = rounding_unit(source.pair.actual.tensor->data_type) > rounding_unit(DataType::float32);
  return fmt::format("{} Keep {} in {}.", start, tensor_text(source), is_narrow ? "float32" : "a wider type");
}

std::string explain_accumulated(const Comparison& comparison) {
  std::string start =
      fmt::format("Each operator stays within its rounding, and together they put the result off by {}.",
                  error_text(comparison.diagnosis->subject.output_error()));
  if (comparison.suspects.empty() || comparison.is_quantised) return start;
  return fmt::format("{} The most is added by {}.", start, comparison.suspects[0].row.op_name());
}

std::string_view explain_trial(Trial failed) {
  switch (failed) {
    case Trial::again: return "It gives another result when it is run twice in the same way: look for a race.";
    case Trial::contiguous:
      return "It gives another result on contiguous copies of its inputs, so it ignores a stride.";
    case Trial::fresh_memory:
      return "Its result depends on what new memory holds, so it leaves some of that unwritten.";
  }
  return {};
}

std::string explain_checked(const Diagnosis& diagnosis, const Coverage& coverage) {
  const Suspect& subject = diagnosis.subject;
  if (diagnosis.cause == Cause::weight)
    return fmt::format("It computes soundly, but its {} is not the model's weight.", subject.row.slot());
  const Deviation& own = *subject.row.judgement.deviation;
  std::string text = "Run again on its own inputs, it gives ";
  if (own.has_nan_or_other_shape() || subject.score >= kCertainScore) {
    text += own.has_other_shape ? "another shape."
            : own.misplaced > 0 ? "NaN or Inf in other places."
                                : "other values.";
  } else {
    text += fmt::format(
        "a result that differs by {}. {} {:.1f} times what a sound operator may show.", error_text(own.rms),
        subject.row.allowed_error >= own.rms ? "Its worst part, or its scale, is off by" : "That is", subject.score);
  }
  if (coverage.failed_trial) text += fmt::format(" {}", explain_trial(*coverage.failed_trial));
  return coverage.culprit_nodes.empty() ? text : fmt::format("{} It stands for {}.", text, coverage.culprit_nodes);
}

std::string coverage_text(const Coverage& coverage) {
  return fmt::format("{} of {} could not be checked", coverage.unchecked,
                     counted(coverage.checked + coverage.unchecked, "operator"));
}

std::string unvouched_text(const Coverage& coverage) {
  return fmt::format("{} only held against {}",
                     coverage.unvouched == 1 ? "1 was" : fmt::format("{} were", coverage.unvouched),
                     coverage.unvouched == 1 ? "itself" : "themselves");
}

std::string checked_verdict(const Coverage& coverage, bool has_checked_any) {
  if (coverage.unchecked > 0) {
    return (has_checked_any ? "No fault was found, but " : "") + coverage_text(coverage) +
           (coverage.unvouched > 0 ? "; " + unvouched_text(coverage) : "");
  }
  const std::string all = counted(coverage.checked, "operator");
  return coverage.unvouched > 0 ? fmt::format("No fault was found in {}, but {}", all, unvouched_text(coverage))
                                : all + " checked, and each is sound";
}

std::string explain_cause(const Comparison& comparison) {
  const Diagnosis& diagnosis = *comparison.diagnosis;
  const Row& subject = diagnosis.subject.row;
  if (comparison.coverage && diagnosis.cause != Cause::overwritten)
    return explain_checked(diagnosis, *comparison.coverage);
  switch (diagnosis.cause) {
    case Cause::overwritten:
      return fmt::format("Its {} is not what {} wrote: it was overwritten. {}", subject.slot(),
                         diagnosis.sources[0].op_name(), between_text(diagnosis.between));
    case Cause::weight: return explain_weight(subject);
    case Cause::input:
      if (subject.is(store::Role::output) && subject.pair.actual.dump->is_call_of(CallKind::random))
        return "It draws random numbers, and the runs drew different ones. Seed them alike, or switch dropout off.";
      return is_input_of_model(diagnosis)
                 ? "It reads nothing, so the runs were given different inputs or constants."
                 : "It is an input of the model or a weight, or was changed by something that was not compared.";
    case Cause::precision: return is_choice(diagnosis) ? explain_choice(subject) : explain_precision(diagnosis);
    case Cause::accumulated: return explain_accumulated(comparison);
    default: return explain_made(diagnosis);
  }
}

std::string verdict_text(const Comparison& comparison) {
  const std::optional<Coverage>& coverage = comparison.coverage;
  if (const auto& diagnosis = comparison.diagnosis) {
    std::string subject = operator_text(diagnosis->subject.row);
    if (coverage && coverage->unchecked > 0) subject += "; " + coverage_text(*coverage);
    switch (diagnosis->cause) {
      case Cause::overwritten: return "Overwritten memory, first read by " + subject;
      case Cause::precision:
        return (is_choice(*diagnosis) ? "No operator is at fault, but the runs choose differently at "
                                      : "No operator is at fault, but rounding is amplified by ") +
               subject;
      case Cause::accumulated: return "No operator is at fault, but rounding adds up past the tolerance at " + subject;
      case Cause::input:
        return (is_input_of_model(*diagnosis) ? "The runs already differ at "
                                              : "The runs already differ at an input of ") +
               subject;
      default:
        const bool is_unseen = comparison.followed && diagnosis->subject.row.is(store::Role::input);
        return (is_unseen ? "First fault: an input of " : "First operator at fault: ") + subject;
    }
  }
  if (coverage && !coverage->unseen.empty())
    return static_cast<char>(std::toupper(coverage->unseen[0])) + coverage->unseen.substr(1);
  if (comparison.has_holes) return "A run is incomplete; no fault was found in what is there";
  if (comparison.is_cut_short) return "A run is cut short; no fault was found before that";
  if (comparison.followed) return followed_verdict(comparison);
  if (coverage) return checked_verdict(*coverage, comparison.paired() > 0);
  if (comparison.paired() == 0) return "Nothing was compared";
  const std::size_t left = comparison.count(Verdict::unpaired) + comparison.count(Verdict::error);
  if (const auto row = comparison.first_other_bytes; row && left == 0)
    return "The statistics agree, but the runs first differ at " + operator_text(comparison.rows[*row]);
  if (left == 0) return "The runs agree";
  return fmt::format("The runs agree where they were compared, but {} could not be", counted(left, "tensor"));
}

}  // namespace

std::string operator_text(const Row& row) {
  return store::operator_text(row.op_name(), row.op_type(), *row.pair.subject().dump->place);
}

std::string evidence_text(std::size_t by_statistics, std::size_t paired) {
  if (by_statistics == 0) return "";
  const std::string share = by_statistics < paired ? fmt::format(" for {} of {} tensors", by_statistics, paired) : "";
  return "; only statistics were compared" + share;
}

std::string headline(const Comparison& comparison) {
  return verdict_text(comparison) + evidence_text(comparison.paired_by_statistics(), comparison.paired());
}

std::string explanation(const Comparison& comparison) {
  if (comparison.followed) return followed_explanation(comparison);
  std::vector<std::string> sentences;
  const auto has_strayed = [](const Row& row) {
    return row.judgement.verdict == Verdict::mismatch && !row.is_harmless;
  };
  if (comparison.diagnosis) {
    sentences.push_back(explain_cause(comparison));
    const Row& subject = comparison.diagnosis->subject.row;
    if (subject.pair.stretch != nullptr && comparison.culprit)
      sentences.push_back(explain_stretch(*subject.pair.stretch));
    if (!subject.other_arguments.empty() && comparison.diagnosis->cause != Cause::accumulated)
      sentences.push_back(explain_arguments(subject));
    if (const auto& healer = comparison.diagnosis->healed_by)
      sentences.push_back(fmt::format("With this input, the error is gone after {}.", healer->op_name()));
  } else if (const auto strays = std::ranges::count_if(comparison.rows, has_strayed); strays > 0) {
    sentences.push_back(fmt::format("Rounding explains {} outside the tolerance.", counted(strays, "tensor")));
  }
  if (comparison.unjudged_steps > 0) {
    sentences.push_back(fmt::format("The runs go on with different tokens, so {} could not be judged.",
                                    counted(comparison.unjudged_steps, "later step")));
  }
  if (const auto row = comparison.first_other_bytes; row && row < comparison.first_mismatch.value_or(SIZE_MAX)) {
    sentences.push_back(
        fmt::format("The first tensor with other bytes is {}; a hash cannot say by how much it differs.",
                    tensor_text(comparison.rows[*row])));
  }
  if (comparison.is_quantised && !comparison.culprit && !comparison.suspects.empty()) {
    const Suspect& most = comparison.suspects[0];
    sentences.push_back(fmt::format("Quantisation adds the most error at {}, from {} to {}.", most.row.op_name(),
                                    error_text(most.input_error), error_text(most.output_error())));
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

const Row* explained_row(const Comparison& comparison) {
  if (comparison.diagnosis) return &comparison.diagnosis->subject.row;
  return comparison.suspects.empty() ? nullptr : &comparison.suspects[0].row;
}

std::string counts_text(const Comparison& comparison) {
  std::vector<std::string> counts;
  for (const Verdict verdict : kVerdicts) {
    if (const std::size_t count = comparison.count(verdict); count > 0)
      counts.push_back(fmt::format("{} {}", count, name(verdict)));
  }
  return fmt::format("{}: {}", counted(std::ranges::count_if(comparison.rows, &Row::is_shown), "tensor"),
                     fmt::join(counts, ", "));
}

std::vector<std::string> summary(const Comparison& comparison) {
  std::vector<std::string> lines{headline(comparison)};
  if (std::string why = explanation(comparison); !why.empty()) lines.push_back(std::move(why));
  if (!comparison.diagnosis) return lines;
  const Row& subject = comparison.diagnosis->subject.row;
  if (const auto& source = subject.pair.actual.dump->source) lines.push_back("Called at " + *source);
  if (const auto& followed = comparison.followed;
      followed && !followed->theirs.empty() && !followed->theirs.back().source.empty())
    lines.push_back("In the reference at " + followed->theirs.back().source);
  if (const auto& pattern = comparison.diagnosis->pattern; pattern && !is_choice(*comparison.diagnosis))
    lines.push_back(pattern->description);
  const Judgement& judgement = subject.judgement;
  lines.push_back(fmt::format("{} {} {}: {}", subject.slot(), store::type_label(subject.pair.actual.tensor->data_type),
                              shape_text(judgement.shape),
                              judgement.verdict == Verdict::match
                                  ? "a match, but only by the tolerance for a whole network"
                                  : judgement.reason));
  return lines;
}

}  // namespace datadump::analysis
