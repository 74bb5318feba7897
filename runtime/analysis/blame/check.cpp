#include "runtime/analysis/blame/check.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "runtime/analysis/blame/jump.hpp"
#include "runtime/analysis/blame/local_error.hpp"
#include "runtime/analysis/dataflow/contents.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

std::vector<const store::Dump*> operators_in(const store::Run& run, const store::Filter& filter) {
  std::vector<const store::Dump*> dumps;
  const store::Filter whole_steps{.models = filter.models, .steps = filter.steps, .devices = filter.devices};
  for (const store::Dump& dump : run.dumps) {
    if (!dump.is_overflow_record() && whole_steps.keeps(dump)) dumps.push_back(&dump);
  }
  return store::in_run_order(dumps);
}

store::Tensor in_memory(Array array, std::uint32_t index, const store::FilePath& label) {
  const std::uint64_t size = array.data.size();
  return {.index = index,
          .data_type = array.data_type,
          .geometry = {.shape = std::move(array.shape)},
          .size = size,
          .storage = {.file = label, .memory = std::make_shared<const Buffer>(std::move(array.data))}};
}

// Kernels differ in what they make of these, as in max(NaN, 0). A negative Inf is a mask, and has one meaning.
bool holds_nan_or_positive_inf(const store::Tensor* tensor) {
  const auto statistics = store::statistics_of(*tensor);
  return statistics && *statistics && (*statistics)->nans + (*statistics)->positive_infinities > 0;
}

// One NaN or Inf takes over a tensor's mean, and hides any change from `contradicts`. This looks at the other values,
// and like that ignores their order, so that a transposed view passes.
bool finite_values_differ(const Operand& input, const Operand& output, const Statistics& of_output) {
  if (std::isfinite(of_output.mean.value_or(0)) || !is_whole(*input.tensor, *output.tensor)) return false;
  const auto alone = [](const Operand& each) { return judge({each, each}, precision_of(Pair{each, each}), {}); };
  const std::optional<Deviation> read = alone(input).deviation;
  const std::optional<Deviation> written = alone(output).deviation;
  constexpr double kPrecisionOfSums = 1e-5;
  return read && written && read->count == written->count &&
         std::abs(read->mean_size - written->mean_size) > kPrecisionOfSums * written->mean_size;
}

}  // namespace

const Check::Finding* Check::Measured::worst() const {
  if (overwritten) return &*overwritten;
  return findings.empty() ? nullptr : &*std::ranges::max_element(findings, {}, &Finding::score);
}

Check::Check(const store::Run& run, const std::string& reference, CompareOptions options)
    : run_(run),
      reference_(std::make_shared<const std::string>(reference)),
      options_(std::move(options)),
      dataflow_(operators_in(run, options_.filter), options_.graph) {
  std::map<std::pair<const store::Place*, std::string_view>, std::size_t> runs_so_far;
  for (const store::Dump* dump : operators()) {
    numbers_[dump] = results_.size();
    results_.push_back({runs_so_far[{dump->place, dump->op_name}]++});
  }
}

void Check::add(const store::Dump& dump, std::vector<Edge> edges) {
  dataflow_.append(dump, std::move(edges));
  numbers_[&dump] = results_.size();
  results_.emplace_back();
}

bool Check::is_selected(std::size_t op) const {
  const store::Dump& dump = *operators()[op];
  const bool is_excluded = !options_.excluded.empty() && store::Filter{.op_names = options_.excluded}.keeps(dump);
  return !is_excluded && options_.filter.keeps(dump);
}

Row Check::row_of(std::size_t op, const store::Tensor* tensor) const {
  const store::Dump* dump = operators()[op];
  const GraphOp* node = options_.graph != nullptr ? options_.graph->find(dump->op_name) : nullptr;
  return {op, results_[op].occurrence, node, {.actual = {dump, tensor}, .golden = {}}};
}

void Check::release_values() {
  if (!holder_) return;
  for (const auto& reference : results_[*holder_].references) reference->tensors[0].storage = {};
  holder_.reset();
}

void Check::forget(std::size_t op) {
  results_[op] = {.occurrence = results_[op].occurrence, .overwritten = std::move(results_[op].overwritten)};
}

Check::Finding& Check::add_finding(std::size_t op, Expected expected, double unit, Cause cause) {
  Measured& result = results_[op];
  if (const auto accepted = accept_overflows(*expected.actual, expected.values); accepted && cause == Cause::made)
    result.overflows += *accepted;
  const store::Dump& reference = *result.references.emplace_back(std::make_shared<store::Dump>(
      store::Dump{.file = reference_,
                  .place = operators()[op]->place,
                  .op_name = std::move(expected.origin.op_name),
                  .tensors = {in_memory(std::move(expected.values), expected.origin.index, reference_)}}));
  std::vector<store::Tensor> noise;
  for (Array& each : expected.noise) {
    static_cast<void>(accept_overflows(*expected.actual, each));  // if it cannot be read, the judgement says so
    noise.push_back(in_memory(std::move(each), 0, reference_));
  }

  Row row = row_of(op, expected.actual);
  row.pair.golden = {&reference, reference.tensors.data()};
  row.pair.origin = GraphOutput{};
  row.pair.origin->shape = reference.tensors[0].geometry.shape;  // compilers drop reshapes
  LocalError error = local_error(row.pair, unit, noise);
  row.judgement = std::move(error.judgement);
  if (error.allowed > 0) row.allowed_error = error.allowed;
  return result.findings.emplace_back(
      Finding{std::move(row), error.score, error.score > 1 ? std::optional(cause) : std::nullopt});
}

double Check::measure(std::size_t op, std::span<const store::Tensor* const> reads, std::vector<Expected> outputs,
                      bool computes_floats, std::string nodes) {
  release_values();
  forget(op);
  holder_ = op;
  results_[op].nodes = std::move(nodes);
  double unit = computes_floats ? rounding_unit(DataType::float64) : 0;
  for (const store::Tensor* input : reads) {
    // Narrower floats are only stored, never computed in.
    if (rounding_unit(input->data_type) <= rounding_unit(DataType::bfloat16))
      unit = std::max(unit, rounding_unit(input->data_type));
  }

  double highest = 0;
  for (Expected& output : outputs) {
    const double own_unit = rounding_unit(output.actual->data_type);
    Finding& finding = add_finding(op, std::move(output), std::max(unit, own_unit), Cause::made);
    Judgement& judgement = finding.row.judgement;
    if (finding.cause && judgement.deviation->misplaced > 0 && std::ranges::any_of(reads, holds_nan_or_positive_inf)) {
      judgement = {Verdict::unpaired, "its inputs hold NaN or Inf, which kernels treat differently", judgement.shape};
      finding = {std::move(finding.row)};
    }
    highest = std::max(highest, finding.score);
  }
  return highest;
}

void Check::add_weight(std::size_t op, Expected weight) {
  const double unit = rounding_unit(weight.actual->data_type);
  Finding& finding = add_finding(op, std::move(weight), unit, Cause::weight);
  if (!finding.cause) results_[op].findings.pop_back();  // it was only rounded in another way
}

void Check::skip(std::size_t op, std::string reason) { results_[op].skipped = std::move(reason); }

void Check::keep_pattern(std::size_t op) {
  for (Finding& finding : results_[op].findings) {
    if (&finding != results_[op].worst()) continue;
    if (auto pattern = find_pattern(finding.row, 0)) finding.pattern = std::move(*pattern);
  }
}

void Check::find_overwritten_inputs() {
  if (std::exchange(has_looked_at_inputs_, true)) return;
  const auto look_at = [&](std::size_t op) {
    const store::Dump& dump = *operators()[op];
    for (const Edge& edge : is_selected(op) ? dataflow_.edges_into(dump) : std::span<const Edge>()) {
      if (edge.input == nullptr || !edge.is_direct || holds_result(dump, *edge.input)) continue;
      if (!edge.input->problem.empty() || !edge.source.tensor->problem.empty()) continue;
      const auto read = store::statistics_of(*edge.input);
      const auto written = store::statistics_of(*edge.source.tensor);
      if (!read || !*read || !written || !*written) continue;
      if (!edge.has_other_bytes() && !contradicts(*edge.input, **read, *edge.source.tensor, **written) &&
          !finite_values_differ({&dump, edge.input}, edge.source, **written))
        continue;
      Row row = row_of(op, edge.input);
      row.pair.golden = edge.source;
      row.judgement = judge(row.pair, precision_of(row.pair), {.absolute = 0});
      if (!row.judgement.deviation) continue;
      row.judgement.verdict = Verdict::mismatch;
      results_[op].overwritten = Finding{std::move(row), kCertainScore, Cause::overwritten};
      return;
    }
  };
  parallel_for(results_.size(), look_at, {options_.progress, "comparing inputs with their sources"});
}

std::optional<std::size_t> Check::culprit() {
  find_overwritten_inputs();
  const auto score = [](const Measured& each) { return each.worst() != nullptr ? each.worst()->score : 0; };
  double highest = 0;
  for (const Measured& each : results_) highest = std::max(highest, score(each));
  const auto first = std::ranges::find_if(
      results_, [&](const Measured& each) { return score(each) > 1 && is_clear_score(score(each), highest); });
  return first != results_.end() ? std::optional<std::size_t>(first - results_.begin()) : std::nullopt;
}

std::vector<Row> Check::rows_of(std::size_t op) const {
  const Measured& result = results_[op];
  const store::Dump& dump = *operators()[op];
  std::vector<Row> rows;
  if (result.overwritten) rows.push_back(result.overwritten->row);
  for (const Finding& finding : result.findings) rows.push_back(finding.row);
  if (!result.skipped) return rows;

  const auto add_unchecked = [&](const store::Tensor* tensor) {
    Row& row = rows.emplace_back(row_of(op, tensor));
    row.pair.why_alone = *result.skipped;
    row.judgement = judge(row.pair, {}, {});
  };
  const std::span<const store::Tensor> outputs = tensors_of(dump, store::Role::output);
  for (const store::Tensor& output : outputs) {
    if (std::ranges::none_of(rows, [&](const Row& row) { return row.pair.actual.tensor == &output; }))
      add_unchecked(&output);
  }
  if (outputs.empty() && (!dump.tensors.empty() || !dump.problem.empty()))
    add_unchecked(dump.tensors.empty() ? nullptr : dump.tensors.data());
  return rows;
}

Diagnosis Check::diagnose(std::size_t op) const {
  const Finding& worst = *results_[op].worst();
  const store::Dump& dump = *operators()[op];
  Diagnosis diagnosis{.cause = *worst.cause, .subject = {worst.row, 0, worst.score, worst.cause}};
  auto pattern = find_pattern(worst.row, 0);
  diagnosis.pattern = pattern ? std::optional(std::move(*pattern)) : worst.pattern;
  if (diagnosis.pattern && diagnosis.cause != Cause::made) diagnosis.pattern->drop_advice();

  const auto row_for = [&](const Operand& output) {
    const std::size_t number = numbers_.at(output.dump);
    for (const Finding& each : results_[number].findings) {
      if (each.row.pair.actual.tensor == output.tensor) return each.row;
    }
    return row_of(number, output.tensor);
  };
  if (diagnosis.cause == Cause::overwritten) {
    diagnosis.sources.push_back(row_for(worst.row.pair.golden));
    diagnosis.between = dataflow_.between(*worst.row.pair.golden.dump, dump);
    return diagnosis;
  }
  for (const Edge& edge : dataflow_.edges_into(dump)) {
    if (diagnosis.sources.size() < kMaxNeighbours) diagnosis.sources.push_back(row_for(edge.source));
  }
  for (std::size_t later = op + 1; later < results_.size() && diagnosis.readers.size() < kMaxNeighbours; ++later) {
    const auto reads_it = [&](const Edge& edge) { return edge.source.dump == &dump; };
    if (results_[later].worst() != nullptr && std::ranges::any_of(dataflow_.edges_into(*operators()[later]), reads_it))
      diagnosis.readers.push_back(results_[later].worst()->row);
  }
  return diagnosis;
}

std::vector<Suspect> Check::suspects(std::optional<std::size_t> culprit) const {
  std::vector<const Finding*> findings;
  for (const Measured& each : results_) {
    if (each.worst() != nullptr && each.worst()->score > 0) findings.push_back(each.worst());
  }
  std::ranges::stable_sort(findings, std::greater(), [&](const Finding* each) {
    return std::pair(each->row.operator_index == culprit, each->score);
  });
  // A fault that shows in every step must not crowd out another.
  std::vector<Suspect> suspects;
  std::unordered_set<std::string_view> names;
  for (const Finding* each : findings) {
    if (names.size() < kMaxSuspects && names.insert(each->row.op_name()).second)
      suspects.push_back({each->row, 0, each->score, each->cause});
  }
  return suspects;
}

Comparison Check::finish(const std::vector<std::string>& notes, const std::vector<std::string>& errors) {
  const std::optional<std::size_t> blamed = culprit();
  Comparison comparison;
  comparison.notes = store::notes_of(run_);
  comparison.errors = run_.errors;
  comparison.is_cut_short = run_.is_cut_short;
  comparison.has_holes = run_.is_incomplete();
  comparison.allow_unpaired = options_.allow_unpaired;
  run_.add_to(comparison.keep_alive);
  if (options_.graph != nullptr) options_.graph->add_to(comparison.keep_alive);

  Coverage& coverage = comparison.coverage.emplace();
  for (std::size_t op = 0; op < results_.size(); ++op) {
    const std::vector<Row> rows = rows_of(op);
    const auto is_judged = [](const Row& row) { return row.judgement.deviation.has_value(); };
    if (!rows.empty()) ++(std::ranges::all_of(rows, is_judged) ? coverage.checked : coverage.unchecked);
    for (const Row& row : rows) {
      if (row.judgement.verdict == Verdict::error) comparison.errors.push_back(row.judgement.reason);
      if (row.judgement.verdict == Verdict::mismatch && !comparison.first_mismatch)
        comparison.first_mismatch = comparison.rows.size();
      if (blamed == op && row.pair.actual.tensor == results_[op].worst()->row.pair.actual.tensor)
        comparison.culprit = comparison.rows.size();
      comparison.rows.push_back(row);
    }
    std::ranges::copy(results_[op].references, std::back_inserter(comparison.keep_alive));
  }
  comparison.suspects = suspects(blamed);
  if (blamed) {
    comparison.diagnosis = diagnose(*blamed);
    coverage.culprit_nodes = results_[*blamed].nodes;
  }

  const auto overflowed = std::ranges::find_if(results_, [](const Measured& each) { return each.overflows > 0; });
  if (overflowed != results_.end()) {
    comparison.notes.push_back(fmt::format("the right result of {} is too large for its type in {}; scan follows that",
                                           operators()[overflowed - results_.begin()]->op_name,
                                           counted(overflowed->overflows, "place")));
  }
  std::ranges::copy(notes, std::back_inserter(comparison.notes));
  std::ranges::copy(errors, std::back_inserter(comparison.errors));
  if (comparison.paired() == 0 && comparison.errors.empty())
    comparison.errors.emplace_back("no operator could be run again");
  return comparison;
}

}  // namespace datadump::analysis
