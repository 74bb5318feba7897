#include "runtime/analysis/dataflow/graph.hpp"

#include <algorithm>
#include <map>

#include <nlohmann/json.hpp>

#include "runtime/format/file_name.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/json_depth.hpp"
#include "runtime/support/text.hpp"
#include "runtime/support/utf8.hpp"
#include "runtime/tensor/formats.hpp"

namespace datadump::analysis {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t kMaxGraphSize = std::uint64_t{1} << 30;
constexpr std::size_t kMaxConversions = 16;  // in a row; it ends a cycle in a damaged graph

// Protobuf's JSON leaves out what is empty, or writes null.
const Json& member(const Json& parent, const char* key) {
  static const Json kAbsent;
  return parent.contains(key) ? parent[key] : kAbsent;
}

const Json& attribute(const Json& owner, std::string_view key) {
  for (const Json& each : member(owner, "attr")) {
    const Json& own_key = member(each, "key");
    if (own_key.is_string() && own_key.get_ref<const std::string&>() == key) return member(each, "value");
  }
  return member(Json(), "");
}

std::string text_or_empty(const Json& value) { return value.is_null() ? "" : value.get<std::string>(); }

// It may also write a 64-bit number as a string.
std::int64_t integer_or(const Json& value, std::int64_t absent) {
  if (value.is_string()) return parse_number<std::int64_t>(value.get_ref<const std::string&>()).value_or(absent);
  return value.is_null() ? absent : value.get<std::int64_t>();
}

GraphOutput read_output(const Json& descriptor, std::uint32_t index) {
  GraphOutput output;
  if (const std::string name = text_or_empty(member(attribute(descriptor, "_datadump_origin_name"), "s"));
      !name.empty()) {
    const std::int64_t own_index =
        integer_or(member(attribute(descriptor, "_datadump_origin_output_index"), "i"), index);
    output.origin = {name, static_cast<std::uint32_t>(own_index)};
  }
  for (const char* key : {"_datadump_origin_format", "origin_format"}) {
    if (!output.format) output.format = format_from_label(text_or_empty(member(attribute(descriptor, key), "s")));
  }
  Shape shape;
  for (const Json& dim : member(member(attribute(descriptor, "origin_shape"), "list"), "i"))
    shape.push_back(integer_or(dim, -1));
  if (!shape.empty() && shape.size() <= kMaxRank && element_count(shape)) output.shape = std::move(shape);
  return output;
}

// Operators that were fused together, or split from one, form a group.
struct Grouping {
  std::string key;
  bool names_originals;
};

std::pair<GraphOp, Grouping> read_op(const Json& json) {
  GraphOp op;
  op.name = json.at("name").get<std::string>();
  op.type = text_or_empty(member(json, "type"));
  op.id = static_cast<std::uint64_t>(integer_or(member(json, "id"), 0));
  for (const Json& edge : member(json, "input")) {
    const std::string text = text_or_empty(edge);
    const std::size_t colon = text.rfind(':');
    const auto index = parse_number<std::uint32_t>(std::string_view(text).substr(colon + 1));
    if (index && colon != std::string::npos) op.inputs.push_back({text.substr(0, colon), *index});
  }
  for (const Json& descriptor : member(json, "output_desc")) {
    op.outputs.push_back(read_output(descriptor, static_cast<std::uint32_t>(op.outputs.size())));
  }

  const Json& originals = attribute(json, "_datadump_original_op_names");
  for (const Json& name : member(member(originals, "list"), "s")) op.original_names.push_back(text_or_empty(name));
  std::erase(op.original_names, "");
  if (originals.is_null()) op.original_names = {op.name};
  const std::string l1_group = text_or_empty(member(attribute(json, "_L1_fusion_sub_graph_no"), "s"));
  Grouping grouping{l1_group.empty() ? fmt::format("\n{}", fmt::join(op.original_names, "\n")) : l1_group,
                    !originals.is_null()};
  return {std::move(op), std::move(grouping)};
}

bool only_converts(const GraphOp& op) { return is_conversion(op.type) && !op.inputs.empty(); }

}  // namespace

bool is_conversion(std::string_view op_type) { return op_type == "Cast" || op_type == "TransData"; }

Result<Graph> Graph::read(const std::filesystem::path& path) {
  const auto text = read_whole_file(path, kMaxGraphSize);
  auto graph = text ? parse(*text) : text.error();
  return graph ? std::move(graph) : graph.error().in(path.native());
}

Result<Graph> Graph::parse(std::string_view text) {
  if (const auto checked = utf8_text(text); !checked) return checked.error();
  if (Outcome shallow = check_json_depth(text); !shallow) return shallow;
  Graph graph;
  std::vector<Grouping> groupings;
  std::map<std::string, std::size_t> group_sizes;
  try {
    const Json document = Json::parse(text);
    for (const Json& subgraph : member(document, "graph")) {
      for (const Json& json : member(subgraph, "op")) {
        auto [op, grouping] = read_op(json);
        ++group_sizes[grouping.key];
        graph.ops_.push_back(std::move(op));
        groupings.push_back(std::move(grouping));
      }
    }
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    const std::string where = dynamic_cast<const Json::parse_error*>(&error) != nullptr
                                  ? ""
                                  : fmt::format("operator {}: ", graph.ops_.size());
    return failure(Status::invalid_param, "not the JSON of a compiled model: {}{}", where,
                   what.substr(what.find("] ") + 2, 300));
  }
  if (graph.ops_.empty())
    return Outcome(Status::invalid_param, R"(not the JSON of a compiled model: it has no "graph" with an "op" list)");

  for (std::size_t i = 0; i < graph.ops_.size(); ++i) {
    GraphOp& op = graph.ops_[i];
    graph.by_name_[op.name] = i;
    graph.by_name_.emplace(flat_name(op.name), i);
    // One that is all there is of one original operator has that operator's outputs.
    if (op.original_names.size() != 1 || (groupings[i].names_originals && group_sizes[groupings[i].key] > 1)) continue;
    for (std::uint32_t index = 0; index < op.outputs.size(); ++index) {
      if (!op.outputs[index].origin) op.outputs[index].origin = {op.original_names[0], index};
    }
  }
  return graph;
}

const GraphOp* Graph::find(std::string_view name) const {
  auto found = by_name_.find(std::string(name));
  if (found == by_name_.end()) found = by_name_.find(flat_name(name));
  return found != by_name_.end() ? &ops_[found->second] : nullptr;
}

std::vector<GraphOutput> Graph::origins_of_output(const GraphOp& op, std::uint32_t index) const {
  std::vector<GraphOutput> origins;
  if (only_converts(op) && op.original_names.empty()) origins = origins_of_input(op, 0);
  if (index < op.outputs.size() && op.outputs[index].origin) origins.insert(origins.begin(), op.outputs[index]);
  return origins;
}

std::vector<GraphOutput> Graph::origins_of_input(const GraphOp& op, std::uint32_t index) const {
  std::vector<GraphOutput> origins;
  const OutputName* edge = index < op.inputs.size() ? &op.inputs[index] : nullptr;
  for (std::size_t step = 0; edge != nullptr && step < kMaxConversions; ++step) {
    const GraphOp* producer = find(edge->op_name);
    if (producer == nullptr) break;
    if (edge->index < producer->outputs.size() && producer->outputs[edge->index].origin) {
      origins.push_back(producer->outputs[edge->index]);
    }
    // A Cast of the user's own may well change values.
    const bool looks_through =
        only_converts(*producer) && (producer->original_names.empty() || producer->type != "Cast");
    edge = looks_through ? &producer->inputs[0] : nullptr;
  }
  // The compiler may give a conversion the origin of the operator that it serves, so the real producer comes first.
  std::ranges::reverse(origins);
  return origins;
}

}  // namespace datadump::analysis
