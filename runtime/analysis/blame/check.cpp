#include "runtime/analysis/blame/check.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "runtime/analysis/blame/order.hpp"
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
  store::Tensor tensor = store::tensor_in_memory(label, array.data_type, std::move(array.shape), std::move(array.data));
  tensor.index = index;
  return tensor;
}

template <class Real>
std::uint64_t accept_overflows_in(const store::Tensor& actual, Buffer& expected) {
  const std::span values(reinterpret_cast<Real*>(expected.data()), expected.size() / sizeof(Real));
  const double largest = precision_of(actual.data_type).largest;
  const auto overflows = [&](Real value) { return std::abs(value) > largest; };
  if (std::ranges::none_of(values, overflows) || parts_of(actual.data_type)->count != 1) return 0;

  const auto reader = store::TensorReader::open(actual, store::logical_layout(actual).layout);
  Buffer codes;  // if it cannot be read, the judgement says so
  if (!reader || reader->layout().count() != values.size() || !reader->read(0, values.size(), codes)) return 0;
  std::vector<double> ours(values.size());
  Numbers(reader->type(), codes).decode(0, ours);
  std::uint64_t positive = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!overflows(values[i]) || !(std::copysign(1.0, values[i]) * ours[i] >= largest)) continue;
    positive += values[i] > 0 && std::isfinite(values[i]);
    values[i] = static_cast<Real>(ours[i]);
  }
  return positive;
}

// Where `expected` is too large for the type of `actual`, a kernel can only give Inf or the type's largest value. Takes
// those from `actual`, and returns how many are positive: the others are masks as a rule.
std::uint64_t accept_overflows(const store::Tensor& actual, Array& expected) {
  if (rounding_unit(actual.data_type) == 0) return 0;
  if (expected.data_type == DataType::float32) return accept_overflows_in<float>(actual, expected.data);
  return expected.data_type == DataType::float64 ? accept_overflows_in<double>(actual, expected.data) : 0;
}

void add_noise(const Judgement& noisy, Context& context) {
  if (!noisy.deviation) return;
  for (double Deviation::*part : {&Deviation::rms, &Deviation::peak, &Deviation::gain})
    context.noise.*part = std::max(context.noise.*part, std::abs(*noisy.deviation.*part));
  context.noise.misplaced += noisy.deviation->misplaced;
  context.noisy_flips = std::max(context.noisy_flips, noisy.outliers);
}

}  // namespace

Check::Check(const store::Run& run, const std::string& reference, CompareOptions options)
    : run_(run),
      reference_(std::make_shared<const std::string>(reference)),
      options_(std::move(options)),
      dataflow_(operators_in(run, options_.filter), options_.graph) {
  std::map<std::pair<const store::Place*, std::string_view>, std::size_t> runs_so_far;
  for (const store::Dump* dump : operators()) results_.push_back({runs_so_far[{dump->place, dump->op_name}]++});
}

void Check::add(const store::Dump& dump, std::vector<Edge> edges) {
  dataflow_.append(dump, std::move(edges));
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

void Check::forget(std::size_t op) {
  results_[op] = {.occurrence = results_[op].occurrence, .overwritten = std::move(results_[op].overwritten)};
}

Check::Finding Check::judge_against(std::size_t op, Expected expected, Context context) {
  const store::Tensor& actual = *expected.actual;
  const std::uint64_t overflows = accept_overflows(actual, expected.values);
  if (!context.is_weight) results_[op].overflows += overflows;
  const store::Dump& reference = *results_[op].references.emplace_back(std::make_shared<store::Dump>(
      store::Dump{.file = reference_,
                  .place = operators()[op]->place,
                  .op_name = std::move(expected.origin.op_name),
                  .tensors = {in_memory(std::move(expected.values), expected.origin.index, reference_)}}));
  Row row = row_of(op, &actual);
  row.pair.golden = {&reference, reference.tensors.data()};
  row.pair.origin = GraphOutput{};
  row.pair.origin->shape = reference.tensors[0].geometry.shape;  // compilers drop reshapes

  const double unit = std::max(context.inputs.unit, rounding_unit(rounding_type(*operators()[op], actual)));
  const Content content = rounding_unit(actual.data_type) > 0               ? Content::real
                          : unit > 0 && is_narrow_integer(actual.data_type) ? Content::quantised
                                                                            : Content::index;
  Judgement& judgement = row.judgement;
  judgement = judge(row.pair, precision_of(row.pair),
                    content == Content::real ? Criteria{.relative = kRerunPeakLimit * unit} : Criteria());
  settle_verdict(rules_, Stage::tolerance, kRerun, row, {row});
  if (!judgement.deviation) return {std::move(row)};
  settle_verdict(rules_, Stage::verdict, kRerun, row, {row});
  const auto judge_other = [&](Array& values) {
    accept_overflows(actual, values);
    const store::Tensor other = in_memory(std::move(values), 0, reference_);
    return judge({{&reference, &other}, row.pair.golden}, precision_of(row.pair), {});
  };
  for (Array& values : expected.noise) add_noise(judge_other(values), context);
  if (expected.own) context.own_error = judge_other(*expected.own).deviation;
  ScoreCase asked{row, *judgement.deviation, actual.data_type, content, context};
  const Assessment assessment = assess(rules_, kRerun, row, asked);
  // The score is the verdict, whatever single elements say.
  if (assessment.cause && judgement.reason.empty())
    judgement.reason = "no single value is far off, but the tensor as a whole is";
  if (!assessment.cause && row.is_mismatch()) judgement.reason.clear(), judgement.worst.clear(), judgement.outliers = 0;
  if (judgement.deviation) judgement.verdict = assessment.cause ? Verdict::mismatch : Verdict::match;
  return {std::move(row), assessment};
}

double Check::measure(std::size_t op, std::span<const store::Tensor* const> reads, std::vector<Expected> outputs,
                      bool computes_floats, std::string nodes) {
  if (const auto last = std::exchange(holder_, op)) {
    for (const auto& reference : results_[*last].references) reference->tensors[0].storage = {};
  }
  forget(op);
  results_[op].nodes = std::move(nodes);
  Context context{.inputs = {.unit = computes_floats ? kFloat64Unit : 0}, .reads = reads};
  for (const store::Tensor* input : reads) {
    // Narrower floats are only stored, never computed in.
    if (const double unit = rounding_unit(input->data_type); unit <= rounding_unit(DataType::bfloat16))
      context.inputs.unit = std::max(context.inputs.unit, unit);
  }
  double highest = 0;
  for (Expected& output : outputs)
    highest = std::max(
        highest, results_[op].findings.emplace_back(judge_against(op, std::move(output), context)).assessment.score);
  return highest;
}

void Check::add_weight(std::size_t op, Expected weight) {
  Finding finding = judge_against(op, std::move(weight), {.is_weight = true});
  if (finding.assessment.cause) results_[op].findings.insert(results_[op].findings.begin(), std::move(finding));
}

void Check::skip(std::size_t op, std::string reason) { results_[op].skipped = std::move(reason); }

void Check::note_trials(std::size_t op, std::optional<Trial> failed, bool has_reference) {
  results_[op].failed_trial = failed;
  results_[op].has_reference = has_reference;
}

void Check::keep_pattern(std::size_t op) {
  for (Finding& finding : results_[op].findings) {
    if (!finding.assessment.cause) continue;
    if (auto pattern = find_pattern(finding.row, 0)) finding.pattern = std::move(*pattern);
  }
}

void Check::find_overwritten_inputs() {
  if (std::exchange(has_looked_at_inputs_, true)) return;
  const auto look_at = [&](std::size_t op) {
    const store::Dump& dump = *operators()[op];
    for (const Edge& edge : is_selected(op) ? dataflow_.edges_into(dump) : std::span<const Edge>()) {
      if (edge.input == nullptr || !edge.is_direct || holds_result(dump, *edge.input) || !differs_from_source(edge))
        continue;
      Row row = row_of(op, edge.input);
      row.pair.golden = edge.source;
      row.judgement = judge(row.pair, precision_of(row.pair), {.absolute = 0});
      if (!row.judgement.deviation) continue;
      row.judgement.verdict = Verdict::mismatch;
      const Context context{.is_overwritten = true};
      ScoreCase asked{row, *row.judgement.deviation, edge.input->data_type, Content::index, context};
      const Assessment assessment = assess(rules_, kRerun, row, asked);
      results_[op].overwritten = Finding{std::move(row), assessment};
      return;
    }
  };
  parallel_for(results_.size(), look_at, {options_.progress, "comparing inputs with their sources"});
}

std::optional<std::size_t> Check::culprit() {
  find_overwritten_inputs();
  std::vector<Candidate> candidates;
  std::vector<std::size_t> numbers;
  for (std::size_t op = 0; op < results_.size(); ++op) {
    const auto add = [&](const Finding& each) {
      if (!each.assessment.cause) return;
      candidates.push_back(Candidate::of(*operators()[op], *each.assessment.cause, each.assessment.score));
      numbers.push_back(op);
    };
    if (results_[op].overwritten) add(*results_[op].overwritten);
    std::ranges::for_each(results_[op].findings, add);
  }
  return numbers.empty() ? std::nullopt : std::optional(numbers[first_of(candidates)[0]]);
}

// An output that was neither measured nor skipped gets a row that is not shown, so that its readers can point at it.
void Check::add_rows(std::size_t op, ErrorFlow& flow) const {
  const Measured& result = results_[op];
  const store::Dump& dump = *operators()[op];
  OperatorRows& own = flow.operators.emplace_back(OperatorRows{flow.rows.size(), flow.rows.size(), 0});
  const auto add = [&](const Finding& finding) {
    if (finding.assessment.score > 0) flow.assessments.emplace_back(finding.assessment).row = flow.rows.size();
    own.first_output += finding.row.is(store::Role::input);
    flow.rows.push_back(finding.row);
  };
  const auto add_unchecked = [&](const store::Tensor* tensor) {
    Row& row = flow.rows.emplace_back(row_of(op, tensor));
    row.pair.why_alone = result.skipped.value_or("");
    row.judgement = judge(row.pair, {}, {});
    row.is_shown = result.skipped.has_value();
  };
  if (result.overwritten) add(*result.overwritten);
  std::ranges::for_each(result.findings, add);
  const std::span<const store::Tensor> outputs = tensors_of(dump, store::Role::output);
  for (const store::Tensor& output : outputs) {
    if (std::ranges::none_of(result.findings,
                             [&](const Finding& each) { return each.row.pair.actual.tensor == &output; }))
      add_unchecked(&output);
  }
  if (outputs.empty() && (!dump.tensors.empty() || !dump.problem.empty()))
    add_unchecked(dump.tensors.empty() ? nullptr : dump.tensors.data());
  own.end = flow.rows.size();
}

// No error is passed on, so none heals.
ErrorFlow Check::error_flow() const {
  ErrorFlow flow;
  std::unordered_map<const store::Tensor*, std::size_t> numbers;
  for (std::size_t op = 0; op < results_.size(); ++op) {
    add_rows(op, flow);
    OperatorRows& own = flow.operators.back();
    if (own.first == own.end) continue;
    for (std::size_t i = own.first; i < own.end; ++i) numbers.emplace(flow.rows[i].pair.actual.tensor, i);
    for (const Edge& edge : dataflow_.edges_into(*operators()[op])) {
      const std::size_t source = numbers.at(edge.source.tensor);
      own.edges.push_back(
          {edge.input != nullptr && numbers.contains(edge.input) ? numbers[edge.input] : source, source});
    }
  }
  flow.errors.resize(flow.rows.size());
  flow.spread.reach.assign(flow.rows.size(), {.end = true, .shown = true});
  for (const Assessment& each : flow.assessments) flow.errors[each.row].is_tainted = each.cause.has_value();
  return flow;
}

Comparison Check::finish(const std::vector<std::string>& notes, const std::vector<std::string>& errors) {
  find_overwritten_inputs();
  Comparison comparison;
  comparison.notes = store::notes_of(run_);
  comparison.errors = run_.errors;
  comparison.is_cut_short = run_.is_cut_short;
  comparison.has_holes = run_.is_incomplete();
  comparison.allow_unpaired = options_.allow_unpaired;
  run_.add_to(comparison.keep_alive);
  if (options_.graph != nullptr) options_.graph->add_to(comparison.keep_alive);

  for (const Measured& each : results_) std::ranges::copy(each.references, std::back_inserter(comparison.keep_alive));
  ErrorFlow flow = error_flow();
  Coverage& coverage = comparison.coverage.emplace();
  for (const OperatorRows& op : flow.operators) {
    const auto rows = std::span(flow.rows).subspan(op.first, op.end - op.first);
    const auto is_unchecked = [](const Row& row) { return row.is_shown && !row.judgement.deviation; };
    if (std::ranges::any_of(rows, &Row::is_shown))
      ++(std::ranges::any_of(rows, is_unchecked) ? coverage.unchecked : coverage.checked);
  }
  coverage.unvouched = std::ranges::count(results_, false, &Measured::has_reference);
  assign_blame(std::move(flow), dataflow_, rules_, comparison);
  if (auto& diagnosis = comparison.diagnosis) {
    const Measured& blamed = results_[diagnosis->subject.row.operator_index];
    coverage.culprit_nodes = blamed.nodes;
    coverage.failed_trial = blamed.failed_trial;
    for (const Finding& each : blamed.findings) {
      if (each.pattern && each.row.pair.actual.tensor == diagnosis->subject.row.pair.actual.tensor)
        diagnosis->pattern = each.pattern;
    }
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
