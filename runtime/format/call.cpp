#include "runtime/format/call.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "runtime/support/csv.hpp"
#include "runtime/support/text.hpp"

namespace datadump {
namespace {

// All of `text` up to `end`, which it then loses.
std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

// <side>.<input>=[<step>/]<task>.<output>:<reading>
std::string producer_text(std::string_view side, const Producer& each) {
  return fmt::format("{}.{}={}{}.{}:{}", side, each.input, each.step ? fmt::format("{}/", *each.step) : "", each.task,
                     each.output, name(each.reading));
}

std::optional<Producer> parse_producer(std::string_view side, std::string_view text) {
  if (take_until(text, '.') != side) return std::nullopt;
  const auto input = parse_number<std::uint32_t>(take_until(text, '='));
  const bool has_step = text.find('/') != std::string_view::npos;
  const auto step = has_step ? parse_number<std::uint64_t>(take_until(text, '/')) : std::nullopt;
  const auto task = parse_number<std::uint32_t>(take_until(text, '.'));
  const auto output = parse_number<std::uint32_t>(take_until(text, ':'));
  const auto reading = ddgen::from_name<Reading>(text);
  if (!input || !task || !output || !reading || has_step != step.has_value()) return std::nullopt;
  return Producer{*input, *task, *output, *reading, step};
}

void add_attribute(Call& call, std::string_view name, std::string_view value) {
  if (name == dump_data::kSourceAttribute) {
    call.source = value;
  } else if (name == dump_data::kFunctionAttribute) {
    call.function = value;
  } else if (name == dump_data::kLoweredAttribute) {
    call.is_lowered = true;
  } else if (name == dump_data::kUnseenAttribute) {
    call.follows_unseen = true;
  } else if (name == dump_data::kTokensAttribute) {
    call.tokens = value;
  } else if (name == dump_data::kProducersAttribute) {
    while (!value.empty()) {
      const auto producer = parse_producer("input", take_until(value, ' '));
      if (producer && (call.producers.empty() || call.producers.back().input < producer->input))
        call.producers.push_back(*producer);
    }
  } else if (consume_prefix(name, dump_data::kArgumentAttribute)) {
    call.arguments.emplace_back(name, value);
  } else if (consume_prefix(name, dump_data::kTensorAttribute)) {
    const bool is_output = take_until(name, '.') == "output";
    if (const auto index = parse_number<std::uint32_t>(name))
      call.names.push_back({is_output, *index, std::string(value)});
  } else if (name.starts_with(dump_data::kReturnedAttribute)) {
    if (const auto producer = parse_producer("output", take_until(value, ' ')))
      call.returned.push_back({std::string(value), *producer});
  }
}

}  // namespace

const std::string* find_attribute(const Attributes& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attributes::value_type::first);
  return found != attributes.end() ? &found->second : nullptr;
}

const Producer* Call::producer_of(std::uint32_t input) const {
  const auto found = std::ranges::lower_bound(producers, input, {}, &Producer::input);
  return found != producers.end() && found->input == input ? &*found : nullptr;
}

bool Call::reads_whole(std::uint32_t input) const {
  const Producer* producer = producer_of(input);
  return producer != nullptr && producer->reading == Reading::whole;
}

Attributes Call::attributes() const {
  std::string edges;
  for (const Producer& each : producers) edges.append(edges.empty() ? "" : " ").append(producer_text("input", each));
  constexpr std::size_t kMostOthers = 7;
  Attributes all;
  all.reserve(kMostOthers + arguments.size() + names.size() + returned.size());
  all.emplace_back(dump_data::kCallAttribute, name(kind));
  if (!source.empty()) all.emplace_back(dump_data::kSourceAttribute, source);
  if (!edges.empty()) all.emplace_back(dump_data::kProducersAttribute, std::move(edges));
  if (!function.empty()) all.emplace_back(dump_data::kFunctionAttribute, function);
  if (is_lowered) all.emplace_back(dump_data::kLoweredAttribute, "true");
  if (follows_unseen) all.emplace_back(dump_data::kUnseenAttribute, "true");
  if (!tokens.empty()) all.emplace_back(dump_data::kTokensAttribute, tokens);
  for (const auto& [argument, value] : arguments)
    all.emplace_back(std::string(dump_data::kArgumentAttribute) + argument, value);
  for (const TensorName& each : names) {
    all.emplace_back(
        fmt::format("{}{}.{}", dump_data::kTensorAttribute, each.is_output ? "output" : "input", each.index),
        each.name);
  }
  for (std::size_t count = 0; const Returned& each : returned) {
    all.emplace_back(fmt::format("{}{}", dump_data::kReturnedAttribute, count++),
                     producer_text("output", each.producer) + (each.module.empty() ? "" : " ") + each.module);
  }
  return all;
}

std::optional<Call> Call::from(const Attributes& attributes) {
  const std::string* kind = find_attribute(attributes, dump_data::kCallAttribute);
  if (kind == nullptr) return std::nullopt;
  Call call{ddgen::from_name<CallKind>(*kind).value_or(CallKind::compute)};
  for (const auto& [name, value] : attributes) add_attribute(call, name, value);
  return call;
}

std::string statistics_title(std::string_view op_name, const Call& call) {
  constexpr std::size_t kUsualSize = 1000;
  std::string lines;
  lines.reserve(kUsualSize);
  const auto add_line = [&](std::string_view name, std::string_view value) {
    lines.append("#").append(name).append(",").append(csv_text(value)).append("\n");
  };
  add_line(dump_data::kNameAttribute, op_name);
  for (const auto& [name, value] : call.attributes()) add_line(name, value);
  return lines;
}

Attributes parse_statistics_title(std::string_view lines) {
  Attributes attributes;
  CsvReader reader(lines);
  while (reader.advance().value_or(false)) {
    if (reader.cells().size() < 2 || !reader.cells()[0].starts_with('#')) continue;
    std::string_view value = reader.cells()[1];
    // csv_text() puts an apostrophe before what a spreadsheet would evaluate.
    if (value.starts_with('\'') && csv_text(value.substr(1)) == csv_text(value)) value.remove_prefix(1);
    attributes.emplace_back(reader.cells()[0].substr(1), value);
  }
  return attributes;
}

}  // namespace datadump
