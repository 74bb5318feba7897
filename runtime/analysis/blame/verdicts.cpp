// judge_rows, which error_flow.hpp declares.

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "runtime/analysis/blame/error_flow.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using Measurements = std::vector<std::pair<Row*, Precision>>;

// Equal for pairs that get the same verdict, since a pack stores their bytes once. Empty if that is not known.
std::string identity_of(const Pair& pair, const Precision& precision) {
  std::string identity;
  const auto add = [&](const auto& value) { identity.append(text_of(std::as_bytes(std::span(&value, 1)))); };
  for (const store::Tensor* tensor : {pair.actual.tensor, pair.golden.tensor}) {
    if (tensor == nullptr || !tensor->hash || !tensor->problem.empty() || !tensor->storage.is_in_a_row()) return {};
    const Geometry& geometry = tensor->geometry;
    if (geometry.format != Format::nd || geometry.original_shape.value_or(geometry.shape) != geometry.shape) return {};
    identity.append(*tensor->storage.file).push_back('\0');
    add(tensor->storage.offset), add(tensor->data_type), add(geometry.shape.size());
    std::ranges::for_each(geometry.shape, add);
  }
  add(pair.origin.has_value()), add(precision.relative), add(precision.floor), add(precision.largest);
  return identity;
}

// To open a file takes longer than to measure one token's tensor.
auto keep_open(const Measurements& wanted) {
  constexpr std::size_t kMostOpen = 64;
  std::unordered_map<const store::SharedFile*, Result<std::shared_ptr<const InputFile>>> files;
  for (const auto& [row, precision] : wanted) {
    for (const store::Tensor* tensor : {row->pair.actual.tensor, row->pair.golden.tensor}) {
      const store::SharedFile* file = tensor != nullptr && tensor->hash ? tensor->storage.shared_file() : nullptr;
      if (file != nullptr && files.size() < kMostOpen && !files.contains(file)) files.emplace(file, file->open());
    }
  }
  return files;
}

// A weight is read in every step, and an output by several operators. Each is measured once.
void measure(const Measurements& wanted, const CompareOptions& options, const char* activity) {
  std::vector<std::string> identities(wanted.size());
  parallel_for(wanted.size(),
               [&](std::size_t i) { identities[i] = identity_of(wanted[i].first->pair, wanted[i].second); });
  std::unordered_map<std::string_view, std::size_t> known(wanted.size());
  std::vector<std::size_t> firsts(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i)
    firsts[i] = identities[i].empty() ? i : known.try_emplace(identities[i], i).first->second;
  const auto packs = keep_open(wanted);
  const auto judge_first = [&](std::size_t i) {
    if (firsts[i] == i) wanted[i].first->judgement = judge(wanted[i].first->pair, wanted[i].second, options.criteria);
  };
  parallel_for(wanted.size(), judge_first, {options.progress, activity});
  parallel_for(wanted.size(), [&](std::size_t i) {
    if (firsts[i] != i) wanted[i].first->judgement = wanted[firsts[i]].first->judgement;
  });
}

// A tensor cannot be more exact than what it was made from. Returns the mismatches whose precision is coarser than that
// of their types.
Measurements pass_precision_on(ErrorFlow& flow, const Dataflow& dataflow, const Rules& rules) {
  Measurements heirs;
  std::unordered_map<const store::Tensor*, Precision> written;
  const auto precision_at = [&](const Edge& edge) {
    const auto found = written.find(edge.source.tensor);
    return found != written.end() ? found->second : Precision();
  };
  std::optional<DataType> half;
  for (const OperatorRows& op : flow.operators) {
    const store::Dump& dump = *flow.rows[op.first].pair.actual.dump;
    Precision of_inputs;
    for (const Edge& edge : dataflow.edges_into(dump)) {
      if (edge.input == nullptr) of_inputs = coarser(of_inputs, precision_at(edge));
    }
    for (Row& row : std::span(flow.rows).subspan(op.first, op.end - op.first)) {
      const store::Tensor* tensor = row.pair.actual.tensor;
      if (tensor == nullptr) continue;
      if (tensor->data_type == DataType::float16 || tensor->data_type == DataType::bfloat16) half = tensor->data_type;
      PairCase asked{.row = row, .half = half};
      if (row.is(store::Role::output)) asked.source = of_inputs;
      if (const Edge* edge = dataflow.edge_into(dump, *tensor)) asked.source = precision_at(*edge);
      const Precision precision = settle_verdict(rules, Stage::tolerance, scope_of(row), row, asked);
      if (const Precision own = precision_of(row.pair); row.is_mismatch() && own.relative > 0 && precision != own)
        heirs.emplace_back(&row, precision);
      const auto& metrics = row.judgement.metrics;
      if (metrics && !(metrics->max_absolute_error > 0) && metrics->misplaced == 0) continue;  // rounding ends here
      if (row.is(store::Role::input)) {
        of_inputs = coarser(of_inputs, precision);
      } else if (precision.relative > 0) {
        written[tensor] = precision;
      }
    }
  }
  return heirs;
}

// For each gradient that the backward pass does not read, and so is a parameter's: the largest of those of its module.
std::unordered_map<const Row*, Deviation> largest_gradients(std::span<const Row> rows, const Dataflow& dataflow) {
  std::unordered_set<const store::Tensor*> read;
  for (const store::Dump* dump : dataflow.order()) {
    if (!dump->gradient_scope()) continue;
    for (const Edge& edge : dataflow.edges_into(*dump)) read.insert(edge.source.tensor);
  }
  std::map<std::pair<const store::Place*, std::string_view>, std::vector<const Row*>> modules;
  for (const Row& row : rows) {
    if (!row.judgement.deviation || !row.is(store::Role::output) || read.contains(row.pair.actual.tensor)) continue;
    if (const auto scope = row.pair.actual.dump->gradient_scope())
      modules[{row.pair.actual.dump->place, *scope}].push_back(&row);
  }
  std::unordered_map<const Row*, Deviation> largest;
  for (const auto& [module, gradients] : modules) {
    const Row* top =
        std::ranges::max(gradients, {}, [](const Row* each) { return each->judgement.deviation->golden_rms; });
    for (const Row* each : gradients) largest[each] = *top->judgement.deviation;
  }
  return largest;
}

}  // namespace

void judge_rows(ErrorFlow& flow, const Dataflow& dataflow, const Rules& rules, const CompareOptions& options,
                std::vector<std::string>& notes) {
  Measurements all(flow.rows.size());
  parallel_for(all.size(), [&](std::size_t i) { all[i] = {&flow.rows[i], precision_of(flow.rows[i].pair)}; });
  measure(all, options, "comparing");
  if (std::ranges::any_of(flow.rows, &Row::is_mismatch)) {
    Measurements heirs = pass_precision_on(flow, dataflow, rules);
    if (flow.has_own_tolerance) heirs.clear();
    measure(heirs, options, "allowing for rounding");
    if (const auto excused = std::ranges::count_if(heirs, [](const auto& heir) { return !heir.first->is_mismatch(); });
        excused > 0) {
      notes.push_back(fmt::format("for {}, the tolerance is that of a coarser or quantised one before it",
                                  counted(excused, "matching tensor")));
    }
  }
  const auto gradients = largest_gradients(flow.rows, dataflow);
  for (Row& row : flow.rows) {
    if (!row.judgement.deviation || row.judgement.deviation->is_zero()) continue;
    const auto largest = gradients.find(&row);
    settle_verdict(rules, Stage::verdict, scope_of(row), row,
                   {.row = row,
                    .has_own_tolerance = flow.has_own_tolerance,
                    .largest_gradient = largest != gradients.end() ? &largest->second : nullptr});
  }
}

}  // namespace datadump::analysis
