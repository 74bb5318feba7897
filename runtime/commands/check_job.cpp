#include "runtime/commands/check_job.hpp"

#include "runtime/analysis/measure/types.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {
namespace {

std::string_view obstacle_of(const store::Dump& dump, const store::Tensor& tensor) {
  if (!tensor.problem.empty()) return "is damaged";
  if (!tensor.storage.file) return "has only statistics";
  if (store::is_placeholder(tensor)) return "was not dumped";
  if (!store::has_values(tensor)) return "has a type whose values are not established";
  return tensor.role == store::Role::input && holds_result(dump, tensor) ? "holds the result" : "";
}

CompareOptions with_graph(CompareOptions options, const std::optional<Graph>& graph) {
  options.graph = graph ? &*graph : nullptr;
  return options;
}

}  // namespace

Result<std::unique_ptr<CheckedRun>> CheckedRun::open(CheckJob job, const Progress& progress) {
  auto run = store::open_run(job.run, {.use_index = false, .progress = progress, .steps = job.options.filter.steps});
  if (!run) return run.error();
  std::optional<Graph> graph;
  if (!job.graph.empty()) {
    auto read = Graph::read(job.graph);
    if (!read) return read.error();
    graph = std::move(*read);
  }
  return std::make_unique<CheckedRun>(std::move(job), std::move(*run), std::move(graph));
}

CheckedRun::CheckedRun(CheckJob job, store::Run run, std::optional<Graph> graph)
    : job_(std::move(job)),
      run_(std::move(run)),
      graph_(std::move(graph)),
      check_(run_, job_.model, with_graph(job_.options, graph_)) {
  const SourceScope scope(&sources_);
  std::ranges::for_each(run_.dumps, store::add_to_sources);
  if (graph_) sources_.add(job_.graph);
  for (const store::Dump* dump : check_.operators()) {
    for (const store::Tensor& tensor : dump->tensors) {
      numbers_[&tensor] = tensors_.size();
      tensors_.push_back(&tensor);
    }
  }
}

std::vector<std::vector<std::size_t>> CheckedRun::steps() const {
  std::vector<std::vector<std::size_t>> steps;
  std::unordered_map<const store::Place*, std::size_t> places;
  for (std::size_t op = 0; op < check_.operators().size(); ++op) {
    const auto [place, is_new] = places.try_emplace(check_.operators()[op]->place, steps.size());
    (is_new ? steps.emplace_back() : steps[place->second]).push_back(op);
  }
  return steps;
}

void CheckedRun::describe(JsonWriter& json, std::size_t op) const {
  const store::Dump& dump = *check_.operators()[op];
  const GraphOp* node = graph_ ? graph_->find(dump.op_name) : nullptr;
  json.field("number", op).field("name", node != nullptr ? node->name : dump.op_name);
  json.field("type", node != nullptr ? node->type : dump.op_type).field("occurrence", check_.occurrence(op));
  json.field("is_selected", check_.is_selected(op)).field("is_conversion", is_conversion(dump.op_type));
  for (const store::Role role : {store::Role::input, store::Role::output}) {
    json.key(fmt::format("{}s", name(role))).array([&] {
      for (const store::Tensor& each : tensors_of(dump, role)) write_tensor(json, dump, node, each);
    });
  }
  json.key("sources").array([&] {
    for (const Edge& edge : check_.dataflow().edges_into(dump)) {
      if (edge.skipped == 0) json.value(numbers_.at(edge.source.tensor));
    }
  });
}

Outcome CheckedRun::check_reports() {
  const SourceScope scope(&sources_);
  return analysis::check_reports(job_.csv, job_.html);
}

Result<Comparison> CheckedRun::finish(const std::vector<std::string>& notes, const std::vector<std::string>& errors) {
  const SourceScope scope(&sources_);
  Comparison result = check_.finish(notes, errors);
  if (result.rows.empty())
    return Outcome(Status::invalid_param, "there is no operator to check, or the filters match none");
  write_reports(result, job_.csv, *parse_metric_set("basic"), job_.html, run_, {.path = job_.model});
  return result;
}

std::optional<OutputName> CheckedRun::origin_of(const GraphOp* node, const store::Tensor& tensor) const {
  if (!tensor.original_name.empty()) return OutputName{tensor.original_name, tensor.original_index};
  if (node == nullptr) return std::nullopt;
  const auto origins = tensor.role == store::Role::input ? graph_->origins_of_input(*node, tensor.index)
                                                         : graph_->origins_of_output(*node, tensor.index);
  return origins.empty() ? std::nullopt : origins[0].origin;
}

void CheckedRun::write_tensor(JsonWriter& json, const store::Dump& dump, const GraphOp* node,
                              const store::Tensor& tensor) const {
  json.object([&] {
    json.field("number", numbers_.at(&tensor)).field("index", tensor.index).field("slot", tensor.slot());
    json.field("dtype", store::type_label(tensor.data_type)).field("unit", rounding_unit(tensor.data_type));
    json.field("obstacle", obstacle_of(dump, tensor));
    if (const auto origin = origin_of(node, tensor))
      json.field("origin_name", origin->op_name).field("origin_index", origin->index);
    const Edge* edge = check_.dataflow().edge_into(dump, tensor);
    if (edge != nullptr && edge->skipped == 0) json.field("source", numbers_.at(edge->source.tensor));
  });
}

}  // namespace datadump::analysis
