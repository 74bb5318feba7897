#include "runtime/analysis/report/followed_report.hpp"

#include <fmt/format.h>

#include "runtime/analysis/report/discretion.hpp"
#include "runtime/analysis/report/words.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

std::size_t unpaired_in(const Followed& followed) {
  std::size_t count = 0;
  for (const auto& [type, tensors] : followed.unpaired) count += tensors;
  return count;
}

std::string explain_finding(const Diagnosis& diagnosis, const Followed& followed) {
  const Suspect& subject = diagnosis.subject;
  if (diagnosis.cause == Cause::weight)
    return fmt::format("Its weight is not the reference's {}, so this is no kernel's fault.", followed.weight);
  if (followed.lacking_token)
    return fmt::format("The run lacks token {} of the reference, so they were given other tokens.",
                       *followed.lacking_token);
  if (followed.draws_before) return "The reference draws other random numbers before it. Switch dropout off.";
  if (diagnosis.cause == Cause::input)
    return "Nothing before it pairs, so the run had other inputs or weights than the reference.";
  const std::string_view what =
      subject.row.is(store::Role::input) ? "What it was given, by a kernel that no dump sees," : "Its output";
  if (!followed.is_gross) {
    return fmt::format(
        "{} is off by {}, though the reference went on from the run's own values. That is {:.1f} times what rounding "
        "may do there.",
        what, error_text(subject.output_error()), subject.score);
  }
  const std::string later = followed.sign
                                ? fmt::format("The next tensor that pairs, of {}, is off by {}.",
                                              followed.sign->row.op_name(), error_text(followed.sign->output_error()))
                                : "Nothing after it pairs.";
  if (followed.is_out_of_order)
    return fmt::format("{} has the reference's values in another order, or lacks some. {}", what, later);
  return fmt::format("{} is the first that has no partner, of those that lead to the fault. {}", what, later);
}

std::string explain_place(const Followed& followed) {
  const auto& theirs = followed.theirs;
  const std::string from = theirs.size() > 1 ? fmt::format("{} to ", theirs.front().name) : "";
  return fmt::format("In the reference that is {}{}.", from, theirs.back().name);
}

std::string explain_losses(const Followed& followed) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (const Followed::Loss& each : std::span(followed.losses).first(std::min(followed.losses.size(), kMostNamed)))
    parts.push_back(fmt::format("{} ({})", each.name, error_text(each.effect)));
  return fmt::format("Quantisation puts the result off by {}. Alone, these would give the most: {}.",
                     error_text(followed.final_error), fmt::join(parts, ", "));
}

std::string explain_partners(const Followed& followed) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> types;
  for (const auto& [type, count] : std::span(followed.unpaired).first(std::min(followed.unpaired.size(), kMostNamed)))
    types.push_back(fmt::format("{} of {}", count, type));
  return fmt::format("Paired: {} of {} of the run, and {} of {} of the reference.{}",
                     followed.tensors - unpaired_in(followed), counted(followed.tensors, "tensor"),
                     followed.paired_values, counted(followed.values, "value"),
                     types.empty() ? "" : fmt::format(" Most often unpaired: {}.", fmt::join(types, ", ")));
}

}  // namespace

std::string followed_verdict(const Comparison& comparison) {
  const Followed& followed = *comparison.followed;
  if (comparison.paired() == 0) return "Nothing in the run pairs with the reference: they have other weights or inputs";
  if (followed.missing_result.empty()) return "The run agrees with the reference";
  return fmt::format("No fault was found, but the run has nothing like the reference's result, from {}",
                     followed.missing_result);
}

std::string followed_explanation(const Comparison& comparison) {
  const Followed& followed = *comparison.followed;
  std::vector<std::string> sentences;
  if (comparison.diagnosis && followed.losses.empty())
    sentences.push_back(explain_finding(*comparison.diagnosis, followed));
  if (!followed.theirs.empty()) sentences.push_back(explain_place(followed));
  if (followed.is_on_any_device && comparison.culprit)
    sentences.emplace_back("The values cannot tell on which device it went wrong.");
  if (const auto& token = followed.wrong_token) {
    sentences.push_back(fmt::format("The first token that is wrong is number {}{}.", token->second,
                                    token->first > 0 ? fmt::format(" of sequence {}", token->first) : ""));
  }
  if (followed.effect && followed.final_error > 0 && std::isfinite(*followed.effect)) {
    sentences.push_back(fmt::format("The result is off by {}, and this alone would put it off by {}.",
                                    error_text(followed.final_error), error_text(*followed.effect)));
  }
  if (!followed.losses.empty()) sentences.push_back(explain_losses(followed));
  if (comparison.paired() > 0) sentences.push_back(explain_partners(followed));
  return fmt::format("{}", fmt::join(sentences, " "));
}

void write_followed(JsonWriter& json, const Followed& followed, Audience audience) {
  const auto write_each = [&](std::string_view key, const auto& items, auto write) {
    json.key(key).array([&] {
      for (const auto& each : items) json.object([&] { write(each); });
    });
  };
  const auto write_call = [&](const Followed::Call& call) {
    json.field("op_name", call.name)
        .field("source", audience == Audience::anyone ? shareable_source(call.source) : call.source);
  };
  const auto share_of = [&](double effect) { return followed.final_error > 0 ? effect / followed.final_error : 0; };
  json.object([&] {
    json.field("tensors", followed.tensors).field("paired_tensors", followed.tensors - unpaired_in(followed));
    json.field("values", followed.values).field("paired_values", followed.paired_values);
    write_each("unpaired", followed.unpaired,
               [&](const auto& each) { json.field("op_type", each.first).field("count", each.second); });
    write_each("in_run", followed.ours, write_call);
    write_each("in_reference", followed.theirs, write_call);
    if (followed.wrong_token)
      json.field("sequence", followed.wrong_token->first).field("token", followed.wrong_token->second);
    if (!followed.weight.empty()) json.field("weight", followed.weight);
    if (followed.effect || !followed.losses.empty()) json.field("final_error", followed.final_error);
    if (followed.effect) json.field("share", share_of(*followed.effect));
    write_each("losses", followed.losses, [&](const Followed::Loss& each) {
      json.field("op_name", each.suspect.row.op_name())
          .field("in_reference", each.name)
          .field("share", share_of(each.effect));
    });
    write_each("layers", followed.layers,
               [&](const Followed::Layer& each) { json.field("name", each.name).field("scores", each.scores); });
  });
}

}  // namespace datadump::analysis
