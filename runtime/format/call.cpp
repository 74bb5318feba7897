#include "runtime/format/call.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "runtime/support/csv.hpp"
#include "runtime/support/text.hpp"

namespace datadump {
namespace {

// input.<input>=<task>.<output>:<reading>
std::optional<Producer> parse_producer(std::string_view text) {
  const auto take_number = [&](char end) -> std::optional<std::uint32_t> {
    const std::size_t at = text.find(end);
    if (at == std::string_view::npos) return std::nullopt;
    return parse_number<std::uint32_t>(std::exchange(text, text.substr(at + 1)).substr(0, at));
  };
  if (!consume_prefix(text, "input.")) return std::nullopt;
  const auto input = take_number('=');
  const auto task = take_number('.');
  const auto output = take_number(':');
  const auto reading = ddgen::from_name<Reading>(text);
  return input && task && output && reading ? std::optional(Producer{*input, *task, *output, *reading}) : std::nullopt;
}

}  // namespace

const std::string* find_attribute(const Attributes& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attributes::value_type::first);
  return found != attributes.end() ? &found->second : nullptr;
}

bool Call::reads_whole(std::uint32_t input) const {
  const auto found = std::ranges::lower_bound(producers, input, {}, &Producer::input);
  return found != producers.end() && found->input == input && found->reading == Reading::whole;
}

Attributes Call::attributes() const {
  std::string edges;
  for (const Producer& each : producers) {
    fmt::format_to(std::back_inserter(edges), "{}input.{}={}.{}:{}", edges.empty() ? "" : " ", each.input, each.task,
                   each.output, name(each.reading));
  }
  Attributes all{{std::string(dump_data::kCallAttribute), std::string(name(kind))}};
  if (!source.empty()) all.emplace_back(dump_data::kSourceAttribute, source);
  if (!edges.empty()) all.emplace_back(dump_data::kProducersAttribute, std::move(edges));
  return all;
}

std::optional<Call> Call::from(const Attributes& attributes) {
  const std::string* kind = find_attribute(attributes, dump_data::kCallAttribute);
  if (kind == nullptr) return std::nullopt;
  Call call{ddgen::from_name<CallKind>(*kind).value_or(CallKind::compute)};
  if (const std::string* source = find_attribute(attributes, dump_data::kSourceAttribute)) call.source = *source;
  if (const std::string* edges = find_attribute(attributes, dump_data::kProducersAttribute)) {
    for (const std::string_view word : split(*edges, ' ')) {
      const auto producer = parse_producer(word);
      if (producer && (call.producers.empty() || call.producers.back().input < producer->input))
        call.producers.push_back(*producer);
    }
  }
  return call;
}

std::string statistics_title(std::string_view op_name, const Call& call) {
  const auto line = [](std::string_view name, std::string_view value) {
    return fmt::format("#{},{}\n", name, csv_text(value));
  };
  std::string lines = line(dump_data::kNameAttribute, op_name);
  for (const auto& [name, value] : call.attributes()) lines += line(name, value);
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
